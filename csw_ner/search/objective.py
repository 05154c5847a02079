"""What a trial computes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, Literal, get_args

from csw_ner.corpus.folds import split_folds
from csw_ner.corpus.overlap import check_overlap, count_overlap
from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.gazetteer.lists import GazetteerSource
from csw_ner.recipes.loading import load_recipe
from csw_ner.runtime import Device, configure
from csw_ner.search.isolation import Outcome, Processes
from csw_ner.search.space import flatten_params
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.fine_tuning import Start
from csw_ner.training.job import Job
from csw_ner.training.run import run_job

Metric = Literal["f1", "macro_f1", "surface_f1"]


@dataclass(frozen=True)
class Scoring:
    """A trial's score is the mean of `metric` over `seeds` runs: on dev, or on each of `folds` of the training data."""

    metric: Metric = "f1"
    seeds: int = 1
    folds: int | None = None
    seeds_skipped: int = 0

    def check(self, job: Job, is_new: bool = True) -> None:
        if self.metric not in get_args(Metric):
            raise InputError(f"The metric is one of {', '.join(get_args(Metric))}, not '{self.metric}'.")
        if self.seeds < 1 or (self.folds is not None and self.folds < 2):
            raise InputError("A trial needs at least one seed, and at least two folds if it has any.")
        if self.folds:
            split_folds(job.train, self.folds)
        elif job.dev is None:
            raise InputError("A search needs dev data or folds, to score its trials on.")
        job.check_unseen(job.train if self.folds else job.dev or ())
        if job.dev:
            check_overlap(count_overlap(job.train, job.dev), len(job.dev), "dev", may_refuse=is_new)


class _Hopeless(Exception):
    pass


class Objective:
    """The function to give hyperopt's `fmin`. Its loss is minus the score of the recipe with the point's keys set.

    Each call trains in a process of its own, since Keras holds on to memory from one model to the next. The arguments
    are those of `run_search`.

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
        self._scoring = Scoring(metric, seeds, folds)
        self._scoring.check(self._job)
        self._evaluate = partial(run_trial, self._job, device, threads)

    def __call__(self, params: Mapping[str, Any]) -> dict[str, Any]:
        params = flatten_params(params)
        load_recipe(self._job.recipe, params)  # a wrong key is the caller's mistake, not a failed trial
        with Processes() as processes:
            outcome = processes.run(partial(self._evaluate, params, (), self._scoring))
        if outcome["status"] == "failed":
            return {"status": "fail", "reason": outcome["reason"]}
        return {"status": "ok", "loss": -outcome["dev_f1"], "dev_f1": outcome["dev_f1"]}


def run_trial(
    job: Job, device: Device, threads: int | None, params: dict[str, Any], bars: Sequence[float], scoring: Scoring
) -> Outcome:
    """Train in this process. The trial is pruned after epoch i of its first run if its best F1 is below `bars[i]`."""
    recipe = load_recipe(job.recipe, params)
    configure(device=device, threads=threads, small_networks=recipe.is_small)
    bars = bars[: sum(member.total_epochs for member in recipe.members) - 1]
    splits = split_folds(job.train, scoring.folds) if scoring.folds else [(job.train, job.dev or ())]
    first_seed = recipe.seed + scoring.seeds_skipped
    curve: list[float] = []
    scores: list[float] = []

    def watch(epoch: Any) -> None:
        if not scores and epoch.dev_f1 is not None:
            curve.append(epoch.dev_f1)
            if len(curve) <= len(bars) and max(curve) < bars[len(curve) - 1]:
                raise _Hopeless

    try:
        for seed in range(first_seed, first_seed + scoring.seeds):
            for train, scored in splits:
                run = Job.check(recipe, train, job.dev, {"seed": seed}, job.gazetteer, job.source, withheld=scored)
                scores.append(getattr(Tagger(run_job(run, on_epoch=watch)).evaluate(scored), scoring.metric))
    except _Hopeless:
        # The curve is of micro F1 on dev, which cannot stand beside scores of another kind.
        is_alike = scoring.metric == "f1" and not scoring.folds
        return {"status": "pruned", "dev_f1": max(curve) if is_alike else None, "curve": curve}
    return {"status": "ok", "dev_f1": fmean(scores), "scores": scores, "curve": curve}
