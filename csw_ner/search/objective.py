"""What a trial computes."""

import math
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import methodcaller
from statistics import fmean
from typing import Any, Literal, get_args

import numpy as np

from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.scoring import Scores
from csw_ner.corpus.splits import Split, check_overlap, count_overlap, split_folds
from csw_ner.errors import InputError
from csw_ner.files.code_hashes import hash_code
from csw_ner.model.recipe import Recipe
from csw_ner.networks.member import Epoch
from csw_ner.resources.gazetteer.lists import GazetteerSource
from csw_ner.runtime import Device
from csw_ner.search.space import flatten_params
from csw_ner.search.trained import Predictions, TrainedTrial, emissions_of
from csw_ner.search.trial import MinimumScores, is_below_minimum
from csw_ner.training.line import ScoredRun, train_and_score, train_model
from csw_ner.training.plan import Plan, TrainingData, resolve, warn_about
from csw_ner.training.start import Start, load_recipe
from csw_ner.workers import Outcome, Setup, Task, Workers

MetricName = Literal["f1", "macro_f1", "surface_f1"]
Metric = MetricName | Callable[[Scores], float]
REFUSED = "refused"
"""The status of a trial whose fault ends the whole search."""


@dataclass(frozen=True)
class Scoring:
    """A trial's score is the mean of `metric` over `seeds` runs: on dev, or on each of `folds` of the training data."""

    metric: Metric = "f1"
    seeds: int = 1
    folds: int | None = None
    seeds_skipped: int = 0
    keeps_members: bool = False
    """Whether the outcome has `trained` and `predictions`, from the first seed."""

    def splits(self, data: TrainingData) -> list[Split]:
        return split_folds(data.train, self.folds) if self.folds else [(data.train, data.dev or ())]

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

    def check(self, plan: Plan) -> int:
        """Refuse a way of scoring that would mislead. Return how many dev sentences are in the training data."""
        train, dev = plan.data.train, plan.data.dev
        if not callable(self.metric) and self.metric not in get_args(MetricName):
            raise InputError(
                f"The metric is a function or one of {', '.join(get_args(MetricName))}, not '{self.metric}'."
            )
        if self.seeds < 1 or (self.folds is not None and self.folds < 2):
            raise InputError("A trial needs at least one seed, and at least two folds if it has any.")
        if self.folds:
            split_folds(train, self.folds)
        elif dev is None:
            raise InputError("A search needs dev data or folds, to score its trials on.")
        plan.check_unseen(train if self.folds else dev or ())
        overlap = count_overlap(train, dev or ())
        check_overlap(overlap, len(dev or ()), "dev")
        return overlap


class _Pruned(Exception):
    pass


@dataclass
class TrialRunner:
    """Runs trials in a worker. It keeps the latest plan, whose resources the next trial reuses."""

    recipe: Recipe
    data: TrainingData
    files: Mapping[str, str]
    """The hash of each file that the search began with."""
    _latest: Plan | None = None

    def __call__(self, params: dict[str, Any], minimums: MinimumScores, scoring: Scoring) -> Outcome:
        """Train in this process. The first run is pruned if it falls short of the `minimums`."""
        recipe, splits = self.recipe.with_values(params), scoring.splits(self.data)
        first_seed = recipe.seed + scoring.seeds_skipped
        curves: dict[str, list[Any]] = {"curve": [], "dev_losses": []}
        scores: list[float] = []
        first_runs: list[ScoredRun] = []

        def watch(epoch: Epoch) -> None:
            if not scores and epoch.dev_scores is not None:
                curves["curve"].append(scoring(epoch.dev_scores))
                curves["dev_losses"].append(epoch.dev_loss and round(epoch.dev_loss, 5))
                if is_below_minimum(curves["curve"], curves["dev_losses"], minimums):
                    raise _Pruned

        try:
            for seed, (train, scored) in product(range(first_seed, first_seed + scoring.seeds), splits):
                plan = resolve(recipe.with_values({"seed": seed}), self.data.for_split(train, scored), self._latest)
                if changed := [name for name, digest in plan.files.items() if self.files.get(name, digest) != digest]:
                    return {"status": REFUSED, "reason": f"{changed[0]} has changed since the search began. Undo that."}
                self._latest, run = plan, train_and_score(plan, scored, on_epoch=watch)
                scores.append(scoring(run.scores))
                first_runs += [run] if scoring.keeps_members and seed == first_seed else []
        except _Pruned:
            # A score on dev cannot stand beside those on folds.
            return {"status": "pruned", "dev_f1": None if scoring.folds else max(curves["curve"]), **curves}
        speed = sum(map(len, scored)) / max(run.tagging_seconds, 1e-3)
        costs = {"weights": run.model.weight_count, "tokens_per_second": round(speed)}
        by_seed = np.reshape(scores, (scoring.seeds, -1)).mean(axis=1).tolist() if scoring.seeds_skipped else scores
        kept = self._members_and_predictions(recipe, first_runs) if first_runs else {}
        return {"status": "ok", "dev_f1": fmean(scores), "scores": by_seed, **curves, **costs, **kept}

    def _members_and_predictions(self, recipe: Recipe, runs: Sequence[ScoredRun]) -> Outcome:
        """Return what the search's model needs. No fold's members saw all the data, so folds take one more run."""
        outputs = [emissions_of(run.model, run.predicted) for run in runs]
        model, on_dev = runs[0].model, outputs[0]
        if runs[1:]:
            model = train_model(resolve(recipe, self.data, self._latest))
            on_dev = emissions_of(model, self.data.dev) if self.data.dev else []
        provenance = {key: value for key, value in model.record["provenance"].items() if key in ("setup", "twin")}
        return {
            "trained": TrainedTrial(model.members, model.record["history"], on_dev, provenance),
            "predictions": Predictions.of(runs, outputs, model),
        }


def trial_task(params: dict[str, Any], minimums: MinimumScores, scoring: Scoring) -> Task:
    return methodcaller("__call__", params, minimums, scoring)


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
        data = TrainingData.read(recipe, train, dev, gazetteer)
        plan = resolve(load_recipe(recipe, overrides), data)
        warn_about(plan)
        self._runner, self._scoring = TrialRunner(plan.recipe, data, plan.files), Scoring(metric, seeds, folds)
        self._setup = Setup(device, threads, plan.recipe.runs_best_on_one_thread)
        self._scoring.check(plan)

    def __call__(self, params: Mapping[str, Any]) -> dict[str, Any]:
        params = flatten_params(params)
        self._runner.recipe.with_values(params)  # a wrong key is the caller's mistake, not a failed trial
        outcome = self._workers.run(trial_task(params, {}, self._scoring), self._setup)
        if outcome["status"] == REFUSED:
            raise InputError(outcome["reason"])
        if outcome["status"] == "failed":
            return {"status": "fail", "reason": outcome["reason"]}
        return {"status": "ok", "loss": -outcome["dev_f1"], "dev_f1": outcome["dev_f1"]}

    @cached_property
    def _workers(self) -> Workers:
        workers = Workers(self._runner)
        weakref.finalize(self, workers.close)
        return workers

    def __getstate__(self) -> dict[str, Any]:
        """Leave the running worker behind when hyperopt pickles its objective."""
        return {name: value for name, value in vars(self).items() if name != "_workers"}
