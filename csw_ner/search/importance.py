"""How much each key matters to the score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csw_ner.search.trial import Trial

_KNOTS = 4
_PENALTY = 0.5


def importance(trials: Sequence[Trial]) -> dict[str, float]:
    """Each key's share of the variance that an additive model explains: the main effects of a functional ANOVA.

    The model is fitted to the ranks of the scores, so that a few trials that found nothing do not decide it.
    """
    from scipy.stats import rankdata

    scored = [trial for trial in trials if trial.dev_f1 is not None and trial.same_as is None]
    keys = sorted({key for trial in trials for key in trial.params})
    ranks = rankdata([(trial.dev_f1 or 0) + 1e-6 * trial.tie_break for trial in scored])
    if len(set(ranks)) < 2 or not keys:
        return dict.fromkeys(keys, 0.0)
    bases = [basis - basis.mean(axis=0) for basis in (_basis([t.params.get(key) for t in scored]) for key in keys)]
    design = np.hstack(bases)
    weights = np.linalg.solve(design.T @ design + _PENALTY * np.eye(design.shape[1]), design.T @ (ranks - ranks.mean()))
    parts = np.split(weights, np.cumsum([basis.shape[1] for basis in bases]))
    variances = np.array([np.var(basis @ own) for basis, own in zip(bases, parts)])
    shares = (variances / (variances.sum() or 1)).tolist()
    return dict(sorted(zip(keys, shares), key=lambda pair: -pair[1]))


def _basis(values: Sequence[Any]) -> np.ndarray:
    """A column for each choice or, for many numbers, for each knot of a broken line through their order."""
    numbers = sorted({value for value in values if type(value) in (int, float)})
    if len(numbers) <= _KNOTS:
        return np.array(
            [[repr(value) == choice for choice in sorted(set(map(repr, values)))] for value in values], float
        )
    places = [(_KNOTS - 1) * numbers.index(v) / (len(numbers) - 1) if v in numbers else -1.0 for v in values]
    return np.maximum(0, 1 - np.abs(np.array(places)[:, None] - np.arange(-1, _KNOTS)))
