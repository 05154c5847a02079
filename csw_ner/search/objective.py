"""What a trial computes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from csw_ner.corpus.reading import Corpus
from csw_ner.gazetteer.lists import GazetteerSource
from csw_ner.recipes.loading import load_recipe
from csw_ner.runtime import Device, configure
from csw_ner.search.isolation import Outcome, Processes
from csw_ner.search.space import flatten_params
from csw_ner.training.fine_tuning import Start
from csw_ner.training.job import Job
from csw_ner.training.run import run_job


class _Hopeless(Exception):
    pass


class Objective:
    """The function to give hyperopt's `fmin`. Its loss is minus the dev F1 of the recipe with the point's keys set.

    Each call trains in a process of its own, since Keras holds on to memory from one model to the next.
    """

    def __init__(
        self,
        recipe: Start,
        train: Corpus,
        dev: Corpus,
        *,
        overrides: Mapping[str, Any] | None = None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        self._job = Job.check(recipe, train, dev, overrides, gazetteer)
        self._device = device
        self._threads = threads

    def __call__(self, params: Mapping[str, Any]) -> dict[str, Any]:
        params = flatten_params(params)
        load_recipe(self._job.recipe, params)  # a wrong key is the caller's mistake, not a failed trial
        with Processes() as processes:
            outcome = processes.run(partial(run_trial, self._job, self._device, self._threads, params, ()))
        if outcome["status"] == "failed":
            return {"status": "fail", "reason": outcome["reason"]}
        return {"status": "ok", "loss": -outcome["dev_f1"], "dev_f1": outcome["dev_f1"]}


def run_trial(job: Job, device: Device, threads: int | None, params: dict[str, Any], bars: Sequence[float]) -> Outcome:
    """Train in this process. The trial is pruned after epoch i if its best F1 so far is below `bars[i]`."""
    recipe = load_recipe(job.recipe, params)
    configure(device=device, threads=threads, small_networks=recipe.is_small)
    bars = bars[: sum(member.total_epochs for member in recipe.members) - 1]
    curve: list[float] = []

    def watch(epoch: Any) -> None:
        curve.append(epoch.dev_f1)
        if len(curve) <= len(bars) and max(curve) < bars[len(curve) - 1]:
            raise _Hopeless

    try:
        model = run_job(Job.check(recipe, job.train, job.dev, None, job.gazetteer, job.source), on_epoch=watch)
    except _Hopeless:
        return {"status": "pruned", "dev_f1": max(curve), "curve": curve}
    return {"status": "ok", "dev_f1": model.record["dev_f1"], "curve": curve}
