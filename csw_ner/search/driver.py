"""The search loop."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.recipes.loading import load_recipe, save_recipe, value_at
from csw_ner.recipes.schema import Recipe
from csw_ner.runtime import Device
from csw_ner.search.folder import Search, Trial, append_trial, claim_folder, searched_recipe
from csw_ner.search.isolation import Outcome, Task, threads_for_each
from csw_ner.search.objective import run_trial
from csw_ner.search.report import write_report
from csw_ner.search.space import Space, check_space, describe_space, params_at
from csw_ner.search.spark import task_runner
from csw_ner.search.suggestion import Algorithm, pruning_bars, suggest
from csw_ner.storage.lines import StrPath
from csw_ner.training.fine_tuning import Start, starting_point
from csw_ner.training.job import Job

logger = logging.getLogger(__name__)

_FAILURES_BEFORE_STOPPING = 3

Evaluate = Callable[[dict[str, Any], Sequence[float]], Outcome]


def run_search(
    recipe: Start,
    train: Corpus,
    dev: Corpus,
    space: Space,
    *,
    trials: int,
    out: StrPath,
    member: int | None = None,
    algorithm: Algorithm = "tpe",
    prune: bool = False,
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

    `member` tunes one of the recipe's networks alone. `prune` stops a trial that falls below the median of those
    before it. No trial starts after `minutes`. `jobs` run at once, here or on the cluster at the URL `spark`, each
    with `threads`: by default, its share of this machine's cores.
    """
    if algorithm not in get_args(Algorithm) or trials < 1 or jobs < 1 or dev is None:
        raise InputError("A search needs dev data, at least one trial and one job, and the algorithm tpe or random.")
    given, source = starting_point(recipe, {**(overrides or {}), **({} if seed is None else {"seed": seed})})
    # Lists go into the recipe where they can, so that best.toml trains as it is.
    lists = as_sources(gazetteer)
    paths = [str(source) for source in lists if isinstance(source, str | os.PathLike)]
    given = load_recipe(given, {"resources.gazetteers": [*given.resources.gazetteers, *paths]})
    in_memory = [source for source in lists if not isinstance(source, str | os.PathLike)]
    check_space(space, searched_recipe(given, member))
    job = Job.check(searched_recipe(given, member), train, dev, None, in_memory, source)
    plan = Plan(given, space, job.hashes, member, algorithm, prune)
    evaluate = partial(run_trial, job, device, threads_for_each(threads, jobs, spark))
    return plan.run(evaluate, out, trials=trials, minutes=minutes, jobs=jobs, spark=spark, force=force)


@dataclass(frozen=True)
class Plan:
    """All that decides a search's trials, and so must not change between runs."""

    recipe: Recipe
    space: Space
    hashes: dict[str, str]
    member: int | None = None
    algorithm: Algorithm = "tpe"
    prune: bool = False

    def run(
        self,
        evaluate: Evaluate,
        out: StrPath,
        *,
        trials: int,
        minutes: float | None = None,
        jobs: int = 1,
        spark: str | None = None,
        force: bool = False,
    ) -> Search:
        deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
        with ExitStack() as stack:
            search = stack.enter_context(claim_folder(out, self._setup(), force=force))
            waiting = sorted(set(range(trials)) - {trial.number for trial in search.trials})
            if search.trials:
                logger.info("Resuming: %d trials are done, %d to go", len(search.trials), len(waiting))
            # The runner closes before the pool does, which ends the trials that the pool's threads wait for.
            pool = stack.enter_context(ThreadPoolExecutor(jobs))
            run = stack.enter_context(task_runner(spark if waiting else None))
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
                finished_now += len(done)
                if finished_now >= _FAILURES_BEFORE_STOPPING:
                    _stop_if_all_failed(search)
            _stop_if_all_failed(search)
            _write_outputs(search, out)
        return search

    def _setup(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.model_dump(),
            "data": self.hashes,
            "space": describe_space(self.space),
            "options": {"member": self.member, "algorithm": self.algorithm, "prune": self.prune},
        }

    def _next(self, evaluate: Evaluate, history: Sequence[Trial], number: int) -> tuple[Trial, Task]:
        vals = suggest(self.space, history, number, self.algorithm, self.recipe.seed)
        params = params_at(self.space, vals)
        # Hyperopt gives whole numbers as floats. If the recipe refuses the point, the trial will say why.
        with suppress(InputError):
            recipe = load_recipe(searched_recipe(self.recipe, self.member), params)
            params = {key: value_at(recipe, key) for key in params}
        bars = pruning_bars(history) if self.prune else []
        return Trial(number, params, "failed", vals=vals), partial(evaluate, params, bars)


def _timed(run: Callable[[Task], Outcome], trial: Trial, task: Task) -> Trial:
    started = time.monotonic()
    outcome = run(task)
    return replace(trial, **outcome, seconds=round(time.monotonic() - started, 1))


def _record(search: Search, trial: Trial, out: StrPath) -> Search:
    append_trial(out, trial)
    search = replace(search, trials=sorted([*search.trials, trial], key=lambda trial: trial.number))
    result = trial.reason if trial.dev_f1 is None else f"dev F1 {100 * trial.dev_f1:.2f}"
    logger.info("Trial %d %s: %s, %.0f s", trial.number, trial.status, result, trial.seconds)
    if trial.status == "ok" and search.best is trial:
        save_recipe(search.best_recipe, Path(out) / "best.toml")
    return search


def _stop_if_all_failed(search: Search) -> None:
    if search.trials and all(trial.status == "failed" for trial in search.trials):
        raise InputError(f"All {len(search.trials)} trials have failed. The last: {search.trials[-1].reason}")


def _write_outputs(search: Search, out: StrPath) -> None:
    if any(trial.status == "ok" for trial in search.trials):
        save_recipe(search.best_recipe, Path(out) / "best.toml")
        write_report(search, Path(out))
