"""95% intervals for the difference between two systems that were each trained several times."""

import numpy as np
from scipy.stats import t as student

from csw_ner.scoring.significance import f1_of

_RESAMPLES = 1000


def interval_over_seeds(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """For mean F1 of `first` minus that of `second`. Each is `(runs, sentences, 2)`, of `sentence_counts`.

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
    """Likewise, from the F1 of each run as `(seeds, folds)`.

    Folds share most of their training data, so their spread is widened as Nadeau and Bengio (2003) widen it.
    """
    differences = (first - second).mean(axis=0)
    folds = len(differences)
    return _around(differences.mean(), np.var(differences, ddof=1) * (1 / folds + 1 / (folds - 1)), folds - 1)


def _resampled_f1(counts: np.ndarray) -> np.ndarray:
    """`(resamples, runs)`. Sentences on which all runs have the same counts are drawn as one kind."""
    kinds, sizes = np.unique(counts.transpose(1, 0, 2).reshape(counts.shape[1], -1), axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(sizes.sum(), sizes / sizes.sum(), _RESAMPLES)
    return f1_of((drawn.astype(float) @ kinds).reshape(_RESAMPLES, -1, 2))


def _around(difference: float, variance: float, freedom: float) -> tuple[float, float]:
    reach = student.ppf(0.975, freedom) * np.sqrt(variance)
    return float(difference - reach), float(difference + reach)
