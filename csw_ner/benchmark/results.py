"""What a benchmark found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

import numpy as np

from csw_ner.benchmark.intervals import interval_over_folds, interval_over_seeds
from csw_ner.corpus.sentence import Sentence
from csw_ner.scoring.metrics import Scores, score
from csw_ner.scoring.significance import sentence_counts


class Predictions(NamedTuple):
    """One run's tags, and the labelled sentences that they are for."""

    gold: Sequence[Sentence]
    predicted: Sequence[Sentence]
    costs: Mapping[str, float]

    @classmethod
    def of(cls, gold: Sequence[Sentence], outcome: Mapping[str, Any]) -> "Predictions":
        tagged = [replace(sentence, tags=own.split()) for sentence, own in zip(gold, outcome["tags"], strict=True)]
        return cls(gold, tagged, outcome.get("costs", {}))


@dataclass(frozen=True)
class SystemScores:
    """One system's entity F1, from 0 to 1. A standard deviation is None if there is only one run.

    Attributes:
        f1: Of each run, in the order of the seeds and, within a seed, of the folds.
        mean: Of those.
        sd: Their standard deviation.
        types: The `mean` and the `sd` of each type, over the runs whose gold or predictions have it.
        difference: Its mean minus the first system's, or None for the first.
        interval: The 95% interval of that difference.
        overlap: How many of the scored sentences are also in its training data.
        epoch_seconds: The median time of an epoch's optimizer steps, summed over its members.
        megabytes: The memory that those steps take beyond the weights, as the median over its runs.

    Example:
        run_benchmark(["small"], "train.conll", "dev.conll").systems["small"].mean
    """

    f1: list[float]
    mean: float
    sd: float | None
    types: dict[str, dict[str, Any]]
    difference: float | None
    interval: tuple[float, float] | None
    overlap: int = 0
    epoch_seconds: float | None = None
    megabytes: float | None = None


@dataclass(frozen=True)
class Benchmark:
    """The `systems` by name, in the order that they were given, and a sentence or two on the `method`.

    Example:
        print(benchmark.systems["small"].mean, benchmark.method)
    """

    systems: dict[str, SystemScores]
    method: str
    overlap: int = 0
    """The most that any system has."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON object that `csw-ner benchmark --json` prints."""
        return asdict(self)


def summarize(
    runs: Mapping[str, Sequence[Predictions]], overlaps: Mapping[str, int], folds: int | None, method: str
) -> Benchmark:
    scores = {name: [score(run.gold, run.predicted) for run in own] for name, own in runs.items()}
    f1 = {name: [found.f1 for found in own] for name, own in scores.items()}
    first = next(iter(runs))

    def interval(name: str) -> tuple[float, float]:
        if folds:
            return interval_over_folds(*(np.reshape(f1[side], (-1, folds)) for side in (name, first)))
        counts = (
            [sentence_counts(run.gold, run.predicted, strict=False) for run in runs[side]] for side in (name, first)
        )
        return interval_over_seeds(*map(np.array, counts))

    systems = {}
    for name in runs:
        difference, bounds = (None, None) if name == first else (fmean(f1[name]) - fmean(f1[first]), interval(name))
        types = _by_type(scores[name])
        measured = [run.costs for run in runs[name] if run.costs]
        costs = {cost: median(own[cost] for own in measured) for cost in (measured[0] if measured else ())}
        mean, sd = _spread(f1[name]).values()
        systems[name] = SystemScores(f1[name], mean, sd, types, difference, bounds, overlaps[name], **costs)
    return Benchmark(systems, method, max(overlaps.values()))


def _by_type(runs: Sequence[Scores]) -> dict[str, dict[str, Any]]:
    names = sorted({name for run in runs for name in run.types})
    return {name: _spread([run.types[name].f1 for run in runs if name in run.types]) for name in names}


def _spread(values: Sequence[float]) -> dict[str, Any]:
    return {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None}
