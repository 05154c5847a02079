"""The search loop."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.recipes.loading import load_recipe, save_recipe, value_at
from csw_ner.recipes.schema import Recipe
from csw_ner.runtime import Device, threads_for_each
from csw_ner.search.folder import (
    RETRAINED,
    SEARCH_FORMAT,
    Search,
    Trial,
    append_trial,
    by_score,
    claim_folder,
    searched_recipe,
)
from csw_ner.search.isolation import Outcome, Task
from csw_ner.search.objective import Metric, Scoring, run_trial
from csw_ner.search.report import write_report
from csw_ner.search.space import Space, check_space, describe_space, params_at
from csw_ner.search.spark import task_runner
from csw_ner.search.suggestion import Algorithm, pruning_bars, suggest
from csw_ner.storage.lines import StrPath
from csw_ner.storage.protection import protecting_inputs
from csw_ner.training.fine_tuning import Start, starting_point
from csw_ner.training.job import Job
from csw_ner.training.logs import TensorBoardLog

logger = logging.getLogger(__name__)

_FAILURES_BEFORE_STOPPING = 3
_NEW_SEEDS = 3

Evaluate = Callable[[dict[str, Any], Sequence[float], Scoring], Outcome]


@protecting_inputs()
def run_search(
    recipe: Start,
    train: Corpus,
    dev: Corpus | None,
    space: Space,
    *,
    trials: int,
    out: StrPath,
    member: int | None = None,
    algorithm: Algorithm = "tpe",
    prune: bool = False,
    metric: Metric = "f1",
    seeds: int = 1,
    folds: int | None = None,
    retrain: int = 0,
    log: StrPath | None = None,
    minutes: float | None = None,
    jobs: int = 1,
    spark: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
) -> Search:
    """Search until `out` holds `trials` trials in all. The same call resumes.

    Args:
        recipe: A recipe, or a model to fine-tune.
        train: The labelled corpus to train on.
        dev: Another, to score the trials on. With `folds` it only chooses epochs and biases, and may be None.
        space: Dotted recipe keys, each with an `hp.*` expression.
        trials: How many in all, with those already done.
        out: The folder for the log, `best.toml` and the report.
        member: Tune this one of the recipe's networks alone.
        algorithm: `tpe` or `random`.
        prune: Stop a trial that falls below the median of those before it.
        metric: `f1`, `macro_f1` or `surface_f1`.
        seeds: How many each trial averages over.
        folds: Score a trial on each of this many parts of `train`, having trained on the rest.
        retrain: Lastly, train this many of the top trials on three new seeds, and pick the best by that mean.
        log: A folder for TensorBoard's scalars.
        minutes: No trial starts after this long. Retraining still follows.
        jobs: How many trials go at once.
        spark: The URL of a Spark master to run them on.
        overrides: Values for recipe keys that are not searched.
        gazetteer: Lists of names, beside the recipe's own.
        seed: In place of the recipe's.
        force: Discard the search that `out` holds.
        device: Where TensorFlow runs.
        threads: For each trial. By default, its share of this machine's cores.

    Returns:
        The search.

    Example:
        run_search("small", "train.conll", "dev.conll", load_space("small"), trials=30, retrain=3, out="search").best
    """
    if algorithm not in get_args(Algorithm) or trials < 1 or jobs < 1 or retrain < 0:
        raise InputError("A search needs at least one trial and one job, and the algorithm tpe or random.")
    if prune and dev is None:
        raise InputError("Pruning watches the F1 on dev after each epoch, so it needs dev data.")
    given, source = starting_point(recipe, {**(overrides or {}), **({} if seed is None else {"seed": seed})})
    # Lists go into the recipe where they can, so that best.toml trains as it is.
    lists = as_sources(gazetteer)
    paths = [str(source) for source in lists if isinstance(source, str | os.PathLike)]
    given = load_recipe(given, {"resources.gazetteers": [*given.resources.gazetteers, *paths]})
    in_memory = [source for source in lists if not isinstance(source, str | os.PathLike)]
    check_space(space, searched_recipe(given, member))
    job = Job.check(searched_recipe(given, member), train, dev, None, in_memory, source)
    scoring = Scoring(metric, seeds, folds)
    # A search that an earlier release began may go on, whatever its overlap.
    scoring.check(job, is_new=force or not SEARCH_FORMAT.is_at(Path(out)))
    plan = Plan(given, space, job.hashes, member, algorithm, prune, scoring)
    evaluate = partial(run_trial, job, device, threads_for_each(threads, jobs, spark))
    board = None if log is None else TensorBoardLog(log)
    return plan.run(
        evaluate, out, trials=trials, retrain=retrain, minutes=minutes, jobs=jobs, spark=spark, force=force, board=board
    )


@dataclass(frozen=True)
class Plan:
    """All that decides a search's trials, and so must not change between runs."""

    recipe: Recipe
    space: Space
    hashes: dict[str, str]
    member: int | None = None
    algorithm: Algorithm = "tpe"
    prune: bool = False
    scoring: Scoring = field(default_factory=Scoring)

    def run(
        self,
        evaluate: Evaluate,
        out: StrPath,
        *,
        trials: int,
        retrain: int = 0,
        minutes: float | None = None,
        jobs: int = 1,
        spark: str | None = None,
        force: bool = False,
        board: TensorBoardLog | None = None,
    ) -> Search:
        deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
        with ExitStack() as stack:
            search = stack.enter_context(claim_folder(out, self._setup(), force=force))
            waiting = sorted(set(range(trials)) - {trial.number for trial in search.trials})
            if search.trials:
                logger.info("Resuming: %d trials are done, %d to go", len(search.trials), len(waiting))
            # The runner closes before the pool does, which ends the trials that the pool's threads wait for.
            pool = stack.enter_context(ThreadPoolExecutor(jobs))
            run = stack.enter_context(task_runner(spark if waiting or retrain else None))
            running: set[Future[Trial]] = set()
            finished_now = 0
            while True:
                while waiting and len(running) < jobs and time.monotonic() < deadline:
                    running.add(pool.submit(_timed, run, *self._next(evaluate, search.trials, waiting.pop(0))))
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    search = _record(search, future.result(), out)
                    if board is not None:
                        _show(board, future.result())
                finished_now += len(done)
                if finished_now >= _FAILURES_BEFORE_STOPPING:
                    _stop_if_all_failed(search)
            _stop_if_all_failed(search)
            finalists = [trial for trial in by_score(search.trials)[:retrain] if trial.retrained is None]
            for future in as_completed(pool.submit(_timed, run, *self._again(evaluate, t)) for t in finalists):
                search = _record_retrained(search, future.result(), out)
            _write_outputs(search, out)
        return search

    def _setup(self) -> dict[str, Any]:
        scoring = {name: getattr(self.scoring, name) for name in ("metric", "seeds", "folds")}
        return {
            "recipe": self.recipe.model_dump(),
            "data": self.hashes,
            "space": describe_space(self.space),
            "options": {"member": self.member, "algorithm": self.algorithm, "prune": self.prune, **scoring},
        }

    def _next(self, evaluate: Evaluate, history: Sequence[Trial], number: int) -> tuple[Trial, Task]:
        vals = suggest(self.space, history, number, self.algorithm, self.recipe.seed)
        params = params_at(self.space, vals)
        # Hyperopt gives whole numbers as floats. If the recipe refuses the point, the trial will say why.
        with suppress(InputError):
            recipe = load_recipe(searched_recipe(self.recipe, self.member), params)
            params = {key: value_at(recipe, key) for key in params}
        bars = pruning_bars(history) if self.prune else []
        return Trial(number, params, "failed", vals=vals), partial(evaluate, params, bars, self.scoring)

    def _again(self, evaluate: Evaluate, trial: Trial) -> tuple[Trial, Task]:
        new_seeds = replace(self.scoring, seeds=_NEW_SEEDS, seeds_skipped=self.scoring.seeds)
        return Trial(trial.number, trial.params, "failed"), partial(evaluate, trial.params, [], new_seeds)


def _timed(run: Callable[[Task], Outcome], trial: Trial, task: Task) -> Trial:
    started = time.monotonic()
    outcome = run(task)
    return replace(trial, **outcome, seconds=round(time.monotonic() - started, 1))


def _record(search: Search, trial: Trial, out: StrPath) -> Search:
    append_trial(out, trial)
    search = replace(search, trials=sorted([*search.trials, trial], key=lambda trial: trial.number))
    logger.info("Trial %d %s: %s, %.0f s", trial.number, trial.status, _result(trial), trial.seconds)
    if trial.status == "ok" and search.best is trial:
        save_recipe(search.best_recipe, Path(out) / "best.toml")
    return search


def _record_retrained(search: Search, again: Trial, out: StrPath) -> Search:
    """One that failed on new seeds is tried again by the next run of the search."""
    append_trial(out, again, RETRAINED)
    logger.info("Trial %d on new seeds: %s", again.number, _result(again))
    trials = [replace(t, retrained=again.dev_f1) if t.number == again.number else t for t in search.trials]
    return replace(search, trials=trials)


def _result(trial: Trial) -> str:
    return (trial.reason or "below the median") if trial.dev_f1 is None else f"dev F1 {100 * trial.dev_f1:.2f}"


def _show(board: TensorBoardLog, trial: Trial) -> None:
    board.write(f"trial-{trial.number}", [("dev_f1", epoch, f1) for epoch, f1 in enumerate(trial.curve, 1)])
    board.write("search", [("score", trial.number, trial.dev_f1)])


def _stop_if_all_failed(search: Search) -> None:
    if search.trials and all(trial.status == "failed" for trial in search.trials):
        raise InputError(f"All {len(search.trials)} trials have failed. The last: {search.trials[-1].reason}")


def _write_outputs(search: Search, out: StrPath) -> None:
    if any(trial.status == "ok" for trial in search.trials):
        save_recipe(search.best_recipe, Path(out) / "best.toml")
        write_report(search, Path(out))
