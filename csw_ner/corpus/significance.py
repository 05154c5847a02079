"""How much of a score, or of a difference, is due to the sampling of the test sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csw_ner.corpus.scoring import entity_sets
from csw_ner.corpus.sentence import Sentence

_RESAMPLES = 10_000


@dataclass(frozen=True)
class Comparison:
    difference: float
    """F1 of the first system minus F1 of the second."""
    interval: tuple[float, float]
    """The 95% paired bootstrap interval of the difference."""
    p_value: float
    """Two-sided, from swapping the systems' outputs on random sentences."""


def compare(
    gold: Sequence[Sentence],
    first: Sequence[Sentence],
    second: Sequence[Sentence],
    *,
    strict: bool = False,
    seed: int = 0,
) -> Comparison:
    """Test whether two systems differ by more than the sampling of the sentences explains.

    Args:
        gold: Labelled sentences.
        first: One system's predictions for them.
        second: The other's.
        strict: As in `score`.
        seed: Of the resampling.

    Returns:
        The `difference` of first minus second in F1, its 95% `interval`, and a `p_value`.

    Example:
        csw_ner.compare(gold, tuned.predict(gold), base.predict(gold)).interval
    """
    a, b = sentence_counts(gold, first, strict), sentence_counts(gold, second, strict)
    difference = float(f1_of(a.sum(axis=0)) - f1_of(b.sum(axis=0)))
    rng = np.random.default_rng(seed)
    # Sentences with equal counts are interchangeable, so draw how many of each kind, not which.
    kinds, sizes = np.unique(np.hstack([a, b]), axis=0, return_counts=True)
    totals = _bootstrap(kinds, sizes, rng)
    moved = rng.binomial(sizes, 0.5, (_RESAMPLES, len(sizes))) @ (kinds[:, 2:] - kinds[:, :2])
    by_chance = f1_of(a.sum(axis=0) + moved) - f1_of(b.sum(axis=0) - moved)
    as_large = np.count_nonzero(np.abs(by_chance) >= abs(difference) - 1e-12)
    interval = _central_95(f1_of(totals[:, :2]) - f1_of(totals[:, 2:]))
    return Comparison(difference, interval, (int(as_large) + 1) / (_RESAMPLES + 1))


def f1_interval(gold: Sequence[Sentence], predicted: Sequence[Sentence], seed: int = 0) -> tuple[float, float]:
    """Return how far one system's F1 could move on other sentences of the same kind.

    Args:
        gold: Labelled sentences.
        predicted: The same sentences, with the system's tags.
        seed: Of the resampling.

    Returns:
        The two ends of the 95% bootstrap interval.

    Example:
        low, high = csw_ner.f1_interval(gold, tagger.predict(gold))
    """
    kinds, sizes = np.unique(sentence_counts(gold, predicted, strict=False), axis=0, return_counts=True)
    return _central_95(f1_of(_bootstrap(kinds, sizes, np.random.default_rng(seed))))


def sentence_counts(gold: Sequence[Sentence], predicted: Sequence[Sentence], strict: bool) -> np.ndarray:
    """Return, for each sentence: its correct entities, and its gold and predicted ones together."""
    wanted, found = entity_sets(gold, predicted, strict=strict)
    columns = ([number for number, _ in entities] for entities in (wanted & found, [*wanted, *found]))
    return np.stack([np.bincount(np.array(c, np.int64), minlength=len(gold)) for c in columns], axis=1)


def _bootstrap(kinds: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.multinomial(sizes.sum(), sizes / sizes.sum(), _RESAMPLES) @ kinds


def f1_of(counts: np.ndarray) -> np.ndarray:
    """Return F1 from sums of `sentence_counts`, along the last axis."""
    return 2 * counts[..., 0] / np.maximum(counts[..., 1], 1)


def _central_95(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
