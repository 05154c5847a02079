"""What a trial computes."""

import math
import time
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import methodcaller
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from csw_ner.corpus.folds import split_folds
from csw_ner.corpus.overlap import check_overlap, count_overlap
from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.files.code_hashes import hash_code
from csw_ner.gazetteer.lists import GazetteerSource
from csw_ner.runs.pool import Outcome, Setup, Task, Workers
from csw_ner.runtime import Device
from csw_ner.saving.model import Model
from csw_ner.scoring.metrics import Scores, score
from csw_ner.search.halving import Bars, falls_short
from csw_ner.search.space import flatten_params
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.job import Job
from csw_ner.training.prepared import Prepared
from csw_ner.training.run import run_job
from csw_ner.training.start import Start

if TYPE_CHECKING:
    from csw_ner.training.loop import Epoch

MetricName = Literal["f1", "macro_f1", "surface_f1"]
Metric = MetricName | Callable[[Scores], float]


@dataclass(frozen=True)
class Scoring:
    """A trial's score is the mean of `metric` over `seeds` runs: on dev, or on each of `folds` of the training data."""

    metric: Metric = "f1"
    seeds: int = 1
    folds: int | None = None
    seeds_skipped: int = 0

    @property
    def metric_name(self) -> str:
        """A function's has the hash of its code after a `#`, so that a search cannot resume under another."""
        if isinstance(self.metric, str):
            return self.metric
        name = getattr(self.metric, "__name__", "<lambda>").replace("<lambda>", "score")
        return f"{name}#{hash_code(self.metric)[:12]}"

    def __call__(self, scores: Scores) -> float:
        value = float(getattr(scores, self.metric) if isinstance(self.metric, str) else self.metric(scores))
        if not math.isfinite(value):
            raise InputError(f"The metric gave {value}.")
        return value

    def check(self, job: Job, is_new: bool = True) -> int:
        """Returns how many dev sentences are in the training data."""
        if not callable(self.metric) and self.metric not in get_args(MetricName):
            raise InputError(
                f"The metric is a function or one of {', '.join(get_args(MetricName))}, not '{self.metric}'."
            )
        if self.seeds < 1 or (self.folds is not None and self.folds < 2):
            raise InputError("A trial needs at least one seed, and at least two folds if it has any.")
        if self.folds:
            split_folds(job.train, self.folds)
        elif job.dev is None:
            raise InputError("A search needs dev data or folds, to score its trials on.")
        job.check_unseen(job.train if self.folds else job.dev or ())
        overlap = count_overlap(job.train, job.dev or ())
        check_overlap(overlap, len(job.dev or ()), "dev", may_refuse=is_new)
        return overlap


class _Pruned(Exception):
    pass


class TrialRunner:
    """What a worker keeps from one trial to the next: the corpora, the source, the resources and the features."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._source: Model | None = None
        self._prepared = Prepared()

    def __call__(self, params: dict[str, Any], bars: Bars, scoring: Scoring) -> Outcome:
        """Train in this process. The first run is pruned if it falls short of the `bars`."""
        job, recipe = self._job, self._job.recipe.with_values(params)
        splits = split_folds(job.train, scoring.folds) if scoring.folds else [(job.train, job.dev or ())]
        first_seed = recipe.seed + scoring.seeds_skipped
        curves: dict[str, list[Any]] = {"curve": [], "dev_losses": []}
        scores: list[float] = []

        def watch(epoch: "Epoch") -> None:
            if not scores and epoch.dev_scores is not None:
                curves["curve"].append(scoring(epoch.dev_scores))
                curves["dev_losses"].append(epoch.dev_loss and round(epoch.dev_loss, 5))
                if falls_short(curves["curve"], curves["dev_losses"], bars):
                    raise _Pruned

        try:
            for seed, (train, scored) in product(range(first_seed, first_seed + scoring.seeds), splits):
                run = Job.check(
                    recipe, train, job.dev, {"seed": seed}, job.gazetteer, self._source or job.source, scored
                )
                self._source = run.source
                model = run_job(run, on_epoch=watch, prepared=self._prepared, is_kept=False)
                started = time.process_time()
                predicted = Tagger(model).predict(scored)
                speed = sum(map(len, scored)) / max(time.process_time() - started, 1e-3)
                scores.append(scoring(score(scored, predicted)))
        except _Pruned:
            # A score on dev cannot stand beside those on folds.
            return {"status": "pruned", "dev_f1": None if scoring.folds else max(curves["curve"]), **curves}
        costs = {"weights": model.weight_count, "tokens_per_second": round(speed)}
        by_seed = np.reshape(scores, (scoring.seeds, -1)).mean(axis=1).tolist() if scoring.seeds_skipped else scores
        return {"status": "ok", "dev_f1": fmean(scores), "scores": by_seed, **curves, **costs}


def trial_task(params: dict[str, Any], bars: Bars, scoring: Scoring) -> Task:
    return methodcaller("__call__", params, bars, scoring)


class Objective:
    """The function to give hyperopt's `fmin`. Its loss is minus the score of the recipe with the point's keys set.

    It trains in a worker process, which lasts as long as it does. The arguments are those of `run_search`.

    Example:
        fmin(Objective("small", "train.conll", "dev.conll", seeds=2), space, tpe.suggest, max_evals=30)
    """

    def __init__(
        self,
        recipe: Start,
        train: Corpus,
        dev: Corpus | None,
        *,
        metric: Metric = "f1",
        seeds: int = 1,
        folds: int | None = None,
        overrides: Mapping[str, Any] | None = None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        self._job = Job.check(recipe, train, dev, overrides, gazetteer)
        self._scoring, self._setup = Scoring(metric, seeds, folds), Setup(device, threads, self._job.recipe.is_small)
        self._scoring.check(self._job)

    def __call__(self, params: Mapping[str, Any]) -> dict[str, Any]:
        params = flatten_params(params)
        self._job.recipe.with_values(params)  # a wrong key is the caller's mistake, not a failed trial
        outcome = self._workers.run(trial_task(params, {}, self._scoring), self._setup)
        if outcome["status"] == "failed":
            return {"status": "fail", "reason": outcome["reason"]}
        return {"status": "ok", "loss": -outcome["dev_f1"], "dev_f1": outcome["dev_f1"]}

    @cached_property
    def _workers(self) -> Workers:
        workers = Workers(TrialRunner(self._job))
        weakref.finalize(self, workers.close)
        return workers

    def __getstate__(self) -> dict[str, Any]:
        """hyperopt pickles its objective, and a running worker cannot go with it."""
        return {name: value for name, value in vars(self).items() if name != "_workers"}
