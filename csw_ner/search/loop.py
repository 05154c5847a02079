"""The search loop: start trials while the budget lasts, log each as it ends, and keep the model up to date."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.progress import TensorBoardLog
from csw_ner.reports.tables import percent
from csw_ner.search.ensemble import Ensemble
from csw_ner.search.folder import RETRAINED, append_trial, confirmed
from csw_ner.search.objective import REFUSED, trial_task
from csw_ner.search.report import Report
from csw_ner.search.results import Search
from csw_ner.search.settings import Settings
from csw_ner.search.suggestion import as_hyperopt
from csw_ner.search.trial import Trial, by_score
from csw_ner.workers import Outcome, Task

logger = logging.getLogger(__name__)

_FAILURES_BEFORE_STOPPING = 3
_SEEDS_TO_CONFIRM = 3
_SHARE_OF_TIME_FOR_SAVING = 0.05
_SECONDS_FOR_THE_REPORT = 3

EarlyStop = Callable[..., tuple[bool, Sequence[Any]]]


@dataclass
class Loop:
    settings: Settings
    search: Search
    folder: Path
    submit: Callable[[Task], Future[Outcome]]
    ensemble: Ensemble
    jobs: int = 1
    early_stop_fn: EarlyStop | None = None
    board: TensorBoardLog | None = None

    def __post_init__(self) -> None:
        self._report = Report(self.folder)
        self._running: dict[Future[Outcome], Trial] = {}
        self._is_stopped = False
        self._stop_state: Sequence[Any] = []
        self._saved_at, self._seconds_to_save = -math.inf, 0.0

    def run(self, trials: int | None, retrain: int = 0, deadline: float = math.inf) -> Search:
        """Search until there are `trials` in all, or until `time.monotonic()` reaches the deadline."""
        done = self.search.trials
        if done:
            logger.info("Resuming after %d trials", len(done))
        self.ensemble.resume(done)
        for count in range(1, len(done) + 1):
            self._ask_whether_to_stop(done[:count])
        self._start_trials(trials, deadline)
        while ended := self._wait_for_trials(deadline):
            for future in ended:
                self._record(self._running.pop(future), _outcome(future))
            if len(self.search.trials) - len(done) >= _FAILURES_BEFORE_STOPPING:
                self._stop_if_all_failed()
            self._start_trials(trials, deadline)  # first, so that no worker waits for the outputs
            self._write_outputs(is_final=False)
        self._stop_if_all_failed()
        self._confirm(retrain)
        self._write_outputs(is_final=True)
        return self.search

    def _start_trials(self, trials: int | None, deadline: float) -> None:
        scoring = replace(self.settings.scoring, keeps_members=True)
        while len(self._running) < self.jobs and time.monotonic() < deadline and not self._is_stopped:
            history, running = self.search.trials, list(self._running.values())
            taken = {trial.number for trial in [*history, *running]}
            number = min(set(range(len(taken) + 1)) - taken)
            if number >= (trials or math.inf):
                return
            trial, minimums = self.settings.next_trial(number, history, running, self._seconds_left(deadline))
            if trial is None:
                return
            if trial.same_as is None:
                self._running[self.submit(trial_task(trial.params, minimums, scoring))] = trial
                continue
            original = next((earlier for earlier in history if earlier.number == trial.same_as), None)
            if original is None or trials is None:
                return  # the trial of that point is still running, or the space has been used up
            blank: Outcome = {"seconds": 0.0, "retrained": None, "retrained_scores": [], "gain": None}
            self._record(original, {"number": number, "same_as": original.number, **blank})

    def _wait_for_trials(self, deadline: float) -> set[Future[Outcome]]:
        """Return the next trials to end. There are none once none is running, or once they are to be given up."""
        gives_up = self.settings.stops_at_deadline and deadline < math.inf and by_score(self.search.trials)
        return wait(self._running, max(0, self._seconds_left(deadline)) if gives_up else None, FIRST_COMPLETED).done

    def _seconds_left(self, deadline: float) -> float:
        return deadline - time.monotonic() - self._seconds_to_save - _SECONDS_FOR_THE_REPORT

    def _confirm(self, top: int) -> None:
        """Train the top trials and the starting recipe on new seeds. One that fails is tried again by the next run."""
        finalists, start = by_score(self.search.trials)[:top], self.search.start
        finalists += [start] if top and start and start not in finalists else []
        scoring = replace(self.settings.scoring, seeds=_SEEDS_TO_CONFIRM, seeds_skipped=self.settings.scoring.seeds)
        started = {self.submit(trial_task(t.params, {}, scoring)): t for t in finalists if t.retrained is None}
        for future in as_completed(started):
            trial = started[future]
            again = replace(Trial(trial.number, trial.params, "failed"), **_outcome(future))
            append_trial(self.folder, again, RETRAINED)
            logger.info("Trial %d on %d new seeds: %s", trial.number, scoring.seeds, _result(again))
            trials = [confirmed(t, again) if t.number == trial.number else t for t in self.search.trials]
            self.search = replace(self.search, trials=trials)

    def _record(self, started: Trial, outcome: Outcome) -> None:
        kept = [outcome.pop(name) for name in ("trained", "predictions") if name in outcome]
        trial = replace(started, **outcome)
        if kept:  # before the log, so that every logged trial has been kept
            trial = replace(trial, gain=self.ensemble.add(trial, *kept))
        append_trial(self.folder, trial)
        ended = [*self.search.trials, trial]
        self.search = replace(self.search, trials=sorted(ended, key=lambda trial: trial.number))
        status = trial.status if trial.same_as is None else f"repeats trial {trial.same_as}"
        logger.info("Trial %d %s: %s, %.0f s", trial.number, status, _result(trial), trial.seconds)
        if self.board is not None:
            self.board.write(f"trial-{trial.number}", [("dev_f1", n, f1) for n, f1 in enumerate(trial.curve, 1)])
            self.board.write("search", [("score", trial.number, trial.dev_f1)])
        self._ask_whether_to_stop(ended)

    def _ask_whether_to_stop(self, ended: Sequence[Trial]) -> None:
        """Call `early_stop_fn` as `fmin` does, but only after a trial with a score. Hyperopt's own ones need that."""
        if self.early_stop_fn is not None and not self._is_stopped and ended[-1].dev_f1 is not None:
            self._is_stopped, self._stop_state = self.early_stop_fn(as_hyperopt(ended), *self._stop_state)
            if self._is_stopped:
                logger.info("early_stop_fn ends the search after %d trials", len(ended))

    def _stop_if_all_failed(self) -> None:
        trials = self.search.trials
        if trials and all(trial.status == "failed" for trial in trials):
            raise InputError(f"All {len(trials)} trials have failed. The last: {trials[-1].reason}")

    def _write_outputs(self, is_final: bool) -> None:
        if not by_score(self.search.trials):
            return
        write_text(self.folder / "best.toml", self.search.best_recipe.as_toml(), is_ours=True)
        started = time.monotonic()
        if is_final or self._seconds_to_save < _SHARE_OF_TIME_FOR_SAVING * (started - self._saved_at):
            self.search = replace(self.search, selection=self.ensemble.write(self.search.selection))
            self._saved_at, self._seconds_to_save = time.monotonic(), time.monotonic() - started
        self._report.write(self.search, is_final)


def _result(trial: Trial) -> str:
    return (trial.reason or "no score") if trial.dev_f1 is None else f"score {percent(trial.dev_f1)}"


def _outcome(future: Future[Outcome]) -> Outcome:
    if (outcome := future.result())["status"] == REFUSED:
        raise InputError(outcome["reason"])
    return outcome
