"""What a benchmark found, with 95% intervals for the differences between systems."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, median, stdev
from typing import Any

import numpy as np
from scipy.stats import t as student

from csw_ner.benchmark.folder import Entry
from csw_ner.corpus.scoring import Counts, Scores, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.significance import f1_of, sentence_counts


@dataclass(frozen=True)
class SystemScores:
    """One system's entity F1, from 0 to 1. A standard deviation is None if there is only one run.

    Attributes:
        f1: Of each run, in the order of the seeds and, within a seed, of the folds.
        mean: Of those.
        sd: Their standard deviation.
        types: Each type's F1 as `mean` and `sd`, with its `precision` and `recall`, over the runs whose gold or
            predictions have it.
        difference: Its mean minus the first system's, or None for the first.
        interval: The 95% interval of that difference.
        overlap: How many of the scored sentences are also in its training data.
        epoch_seconds: The median time of an epoch's optimizer steps, summed over its members.
        megabytes: The memory that those steps take beyond the weights, as the median over its runs.
        precision: The mean over its runs.
        recall: The mean over its runs.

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
    precision: float = 0.0
    recall: float = 0.0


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
        """Return the JSON object that `csw-ner benchmark --json` prints."""
        return asdict(self)


def summarize(runs: Mapping[str, Sequence[Entry]], parts: Sequence[Sequence[Sentence]], is_on_dev: bool) -> Benchmark:
    """Score each system's runs. `parts` are the scored sentences of each fold, or the only ones."""
    tagged = {name: [_gold_and_predicted(run, parts) for run in own] for name, own in runs.items()}
    scores = {name: [score(*pair) for pair in own] for name, own in tagged.items()}
    f1 = {name: [found.f1 for found in own] for name, own in scores.items()}
    first, folds = next(iter(runs)), len(parts) if len(parts) > 1 else None

    def interval(name: str) -> tuple[float, float]:
        if folds:
            return interval_over_folds(*(np.reshape(f1[side], (-1, folds)) for side in (name, first)))
        counts = ([sentence_counts(*pair, strict=False) for pair in tagged[side]] for side in (name, first))
        return interval_over_seeds(*map(np.array, counts))

    systems = {}
    for name, own in runs.items():
        difference, bounds = (None, None) if name == first else (fmean(f1[name]) - fmean(f1[first]), interval(name))
        measured = [run["costs"] for run in own if run["costs"]]
        costs = {cost: median(run[cost] for run in measured) for cost in (measured[0] if measured else ())}
        mean, sd = _spread(f1[name]).values()
        overlap = max(run["overlap"] for run in own)
        more = costs | _precision_and_recall(scores[name])
        systems[name] = SystemScores(f1[name], mean, sd, _by_type(scores[name]), difference, bounds, overlap, **more)
    seeds = {name: len(own) // len(parts) for name, own in runs.items()}
    overlap = max(system.overlap for system in systems.values())
    return Benchmark(systems, _method(seeds, folds, is_on_dev, overlap), overlap)


def _gold_and_predicted(run: Entry, parts: Sequence[Sequence[Sentence]]) -> tuple[Sequence[Sentence], list[Sentence]]:
    gold = parts[run["fold"] or 0]
    return gold, [replace(sentence, tags=tags.split()) for sentence, tags in zip(gold, run["tags"], strict=True)]


def _method(seeds_of: Mapping[str, int], folds: int | None, is_on_dev: bool, overlap: int) -> str:
    seeds = next(iter(seeds_of.values()))
    runs = "one seed" if seeds == 1 else f"{seeds} seeds"
    if folds:
        spread = f"Mean ± standard deviation over {folds} folds and {runs}. The intervals come from the folds' spread."
    elif seeds > 1:
        spread = f"Mean ± standard deviation over {runs}. The intervals count both the seeds and the sentences."
    else:
        spread = "One seed, so the intervals count the sentences and leave out the variance between seeds."
    caveat = (
        " The scores are of the dev data, so any choice that was made on it biases them upwards." if is_on_dev else ""
    )
    caveat += f" {overlap:,} scored sentences are also in the training data." if overlap else ""
    spread += "".join(f" {name} has {own} instead." for name, own in seeds_of.items() if own != seeds)
    return f"{spread} Differences are from the first system.{caveat}"


def _by_type(runs: Sequence[Scores]) -> dict[str, dict[str, Any]]:
    names = sorted({name for run in runs for name in run.types})
    counts = {name: [run.types[name] for run in runs if name in run.types] for name in names}
    return {name: _spread([run.f1 for run in own]) | _precision_and_recall(own) for name, own in counts.items()}


def _precision_and_recall(runs: Sequence[Scores] | Sequence[Counts]) -> dict[str, float]:
    return {measure: fmean(getattr(run, measure) for run in runs) for measure in ("precision", "recall")}


def _spread(values: Sequence[float]) -> dict[str, Any]:
    return {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None}


_RESAMPLES = 1000


def interval_over_seeds(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the interval for the mean F1 of `first` minus that of `second`.

    Each is `(runs, sentences, 2)`, of `sentence_counts`.
    Other sentences would give another difference, and so would other seeds. A paired bootstrap measures the first
    variance, and the spread between runs the second. Both include the noise of one run on one sample, so that
    is counted once, as in a two-way analysis of variance. A few seeds say little, so the quantile is Student's.
    """
    observed = [f1_of(counts.sum(axis=1)) for counts in (first, second)]
    resampled = np.split(_resampled_f1(np.concatenate([first, second])), [len(first)], axis=1)
    variance = np.var(resampled[0].mean(axis=1) - resampled[1].mean(axis=1))
    uncertainty = 0.0
    for f1, samples in zip(observed, resampled):
        if (runs := len(f1)) > 1:
            between_seeds = np.var(f1, ddof=1) / runs
            counted_already = np.var(samples - samples.mean(axis=1, keepdims=True), axis=0).mean() / (runs - 1)
            variance += max(0.0, between_seeds - counted_already)
            uncertainty += between_seeds**2 / (runs - 1)
    freedom = max(variance**2 / uncertainty, 1.0) if uncertainty else np.inf  # Satterthwaite's approximation
    return _around(observed[0].mean() - observed[1].mean(), variance, freedom)


def interval_over_folds(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the same interval from the F1 of each run, given as `(seeds, folds)`.

    Folds share most of their training data, so their spread is widened as Nadeau and Bengio (2003) widen it.
    """
    differences = first.mean(axis=0) - second.mean(axis=0)
    folds = len(differences)
    return _around(differences.mean(), np.var(differences, ddof=1) * (1 / folds + 1 / (folds - 1)), folds - 1)


def _resampled_f1(counts: np.ndarray) -> np.ndarray:
    """Return bootstrapped F1 as `(resamples, runs)`.

    Sentences on which all runs have the same counts are drawn as one kind.
    """
    kinds, sizes = np.unique(counts.transpose(1, 0, 2).reshape(counts.shape[1], -1), axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(sizes.sum(), sizes / sizes.sum(), _RESAMPLES)
    return f1_of((drawn.astype(float) @ kinds).reshape(_RESAMPLES, -1, 2))


def _around(difference: float, variance: float, freedom: float) -> tuple[float, float]:
    reach = student.ppf(0.975, freedom) * np.sqrt(variance)
    return float(difference - reach), float(difference + reach)
