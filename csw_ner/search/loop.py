"""The search loop: start trials while the budget lasts, log each as it ends, and confirm the top few."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, as_completed, wait
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.progress import TensorBoardLog
from csw_ner.reports.tables import percent
from csw_ner.search.folder import RETRAINED, append_trial, confirmed
from csw_ner.search.objective import REFUSED, trial_task
from csw_ner.search.report import Report
from csw_ner.search.results import Search
from csw_ner.search.settings import Settings
from csw_ner.search.suggestion import as_hyperopt
from csw_ner.search.trial import Trial, by_score
from csw_ner.workers import Outcome, Task

_SEEDS = 3
_PLANS = [(3, 3), (2, 3), (2, 2), (1, 2)]
"""How many top trials and how many seeds, from the dearest plan down. The starting recipe joins each."""
_FEWEST_TRIALS = 4
_MOST_OF_THE_TIME = 1 / 3


@dataclass(frozen=True)
class Confirmation:
    """`top` is the user's choice. Without one, it does as much as the budget has room for."""

    top: int | None
    seconds: float
    """The search's whole allowance."""
    jobs: int
    seeds_of_a_trial: int

    def seconds_to_reserve(self, trials: Sequence[Trial]) -> float:
        if self.top is not None or not (each := self._seconds_of_a_seed(trials)):
            return 0.0
        top, seeds = _plan_within(_MOST_OF_THE_TIME * self.seconds * self.jobs / each)
        return math.ceil((top + 1) / self.jobs) * seeds * each

    def finalists(self, search: Search, budget: int, seconds_left: float) -> tuple[list[Trial], int]:
        """Return the trials that have yet to be confirmed, and the number of seeds. `budget` is in whole trials."""
        ranked, start = by_score(search.trials), search.start
        if self.top is not None:
            top, seeds = self.top, _SEEDS
        elif len(search.trials) < _FEWEST_TRIALS or not (ranked and ranked[0].dev_f1):
            top, seeds = 0, 0
        else:
            longest = max(len(trial.curve) for trial in search.trials) or 1
            spent = sum(len(t.curve) / longest if t.status == "pruned" else t.same_as is None for t in search.trials)
            in_time = seconds_left * self.jobs / (self._seconds_of_a_seed(ranked) or 1e-9)
            top, seeds = _plan_within(min(max((budget - spent) * self.seeds_of_a_trial, _runs(*_PLANS[-1])), in_time))
        chosen = [trial for trial in ranked if self.top is not None or trial is not start][:top]
        chosen += [start] if top and start and start.status != "failed" and start not in chosen else []
        return [trial for trial in chosen if trial.retrained is None], seeds

    def _seconds_of_a_seed(self, trials: Sequence[Trial]) -> float:
        """Return the median time of one seed, since a worker's first trial also pays for its imports."""
        return median([trial.seconds for trial in by_score(trials)] or [0.0]) / self.seeds_of_a_trial


def _runs(top: int, seeds: int) -> int:
    return (top + 1) * seeds


def _plan_within(runs: float) -> tuple[int, int]:
    return next((plan for plan in _PLANS if _runs(*plan) <= runs), (0, 0))


logger = logging.getLogger(__name__)

_FAILURES_BEFORE_STOPPING = 3

EarlyStop = Callable[..., tuple[bool, Sequence[Any]]]


@dataclass
class Loop:
    settings: Settings
    search: Search
    folder: Path
    submit: Callable[[Task], Future[Outcome]]
    jobs: int = 1
    early_stop_fn: EarlyStop | None = None
    board: TensorBoardLog | None = None

    def __post_init__(self) -> None:
        self._report = Report(self.folder)
        self._is_stopped = False
        self._stop_state: Sequence[Any] = []

    def run(self, trials: int, retrain: int | None = None, minutes: float | None = None) -> Search:
        seconds = 60 * (math.inf if minutes is None else minutes)
        deadline = time.monotonic() + seconds
        confirmation = Confirmation(retrain, seconds, self.jobs, self.settings.scoring.seeds)
        self._explore(trials, lambda: time.monotonic() < deadline - confirmation.seconds_to_reserve(self.search.trials))
        self._stop_if_all_failed()
        self._confirm(*confirmation.finalists(self.search, trials, deadline - time.monotonic()))
        self._write_outputs(is_final=True)
        return self.search

    def _explore(self, trials: int, has_time: Callable[[], bool]) -> None:
        done = self.search.trials
        waiting = sorted(set(range(trials)) - {trial.number for trial in done})
        if done:
            logger.info("Resuming: %d trials are done, %d to go", len(done), len(waiting))
        for count in range(1, len(done) + 1):
            self._ask_whether_to_stop(done[:count])
        running: dict[Future[Outcome], Trial] = {}
        while True:
            while waiting and len(running) < self.jobs and has_time() and not self._is_stopped:
                trial, minimums = self.settings.next_trial(waiting[0], self.search.trials, running.values())
                original = next((earlier for earlier in self.search.trials if earlier.number == trial.same_as), None)
                if trial.same_as is None:
                    running[self.submit(trial_task(trial.params, minimums, self.settings.scoring))] = trial
                elif original is None:
                    break  # until the trial of that point has ended
                else:
                    blank: dict[str, Any] = {"seconds": 0.0, "retrained": None, "retrained_scores": []}
                    self._record(replace(original, number=trial.number, same_as=original.number, **blank))
                del waiting[0]
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._record(replace(running.pop(future), **_outcome(future)))
            if len(self.search.trials) - len(done) >= _FAILURES_BEFORE_STOPPING:
                self._stop_if_all_failed()

    def _confirm(self, finalists: Sequence[Trial], seeds: int) -> None:
        """Train the finalists on new seeds. One that fails is tried again by the next run of the search."""
        scoring = replace(self.settings.scoring, seeds=seeds, seeds_skipped=self.settings.scoring.seeds)
        started = {self.submit(trial_task(trial.params, {}, scoring)): trial for trial in finalists}
        for future in as_completed(started):
            trial = started[future]
            again = replace(Trial(trial.number, trial.params, "failed"), **_outcome(future))
            append_trial(self.folder, again, RETRAINED)
            logger.info("Trial %d on %d new seeds: %s", trial.number, seeds, _result(again))
            trials = [confirmed(t, again) if t.number == trial.number else t for t in self.search.trials]
            self.search = replace(self.search, trials=trials)

    def _record(self, trial: Trial) -> None:
        append_trial(self.folder, trial)
        ended = [*self.search.trials, trial]
        self.search = replace(self.search, trials=sorted(ended, key=lambda trial: trial.number))
        status = trial.status if trial.same_as is None else f"repeats trial {trial.same_as}"
        logger.info("Trial %d %s: %s, %.0f s", trial.number, status, _result(trial), trial.seconds)
        if self.board is not None:
            self.board.write(f"trial-{trial.number}", [("dev_f1", n, f1) for n, f1 in enumerate(trial.curve, 1)])
            self.board.write("search", [("score", trial.number, trial.dev_f1)])
        self._ask_whether_to_stop(ended)
        self._write_outputs(is_final=False)

    def _ask_whether_to_stop(self, ended: Sequence[Trial]) -> None:
        """Call `early_stop_fn` as `fmin` does, but not after a trial with no score, on which hyperopt's own functions
        raise.
        """
        if self.early_stop_fn is not None and not self._is_stopped and ended[-1].dev_f1 is not None:
            self._is_stopped, self._stop_state = self.early_stop_fn(as_hyperopt(ended), *self._stop_state)
            if self._is_stopped:
                logger.info("early_stop_fn ends the search after %d trials", len(ended))

    def _stop_if_all_failed(self) -> None:
        trials = self.search.trials
        if trials and all(trial.status == "failed" for trial in trials):
            raise InputError(f"All {len(trials)} trials have failed. The last: {trials[-1].reason}")

    def _write_outputs(self, is_final: bool) -> None:
        if by_score(self.search.trials):
            write_text(self.folder / "best.toml", self.search.best_recipe.as_toml(), is_ours=True)
            self._report.write(self.search, is_final)


def _result(trial: Trial) -> str:
    return (trial.reason or "no score") if trial.dev_f1 is None else f"score {percent(trial.dev_f1)}"


def _outcome(future: Future[Outcome]) -> Outcome:
    if (outcome := future.result())["status"] == REFUSED:
        raise InputError(outcome["reason"])
    return outcome
