"""From a CRF's own probability of an entity to how often such an entity is right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

# Rounding makes some probabilities exactly 1, whose log odds would be infinite.
_MOST_CERTAIN = 1 - 1e-6
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a line through the log odds. Its slope is positive, so entities keep their order."""

    slope: float = 1.0
    intercept: float = 0.0
    bias_moved_by: float = 0.0
    """How far the bias on `O` has been moved since the line was fitted."""

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        if (self.slope, self.intercept) == (1, 0):
            return probabilities
        calibrated: np.ndarray = np.exp(-np.logaddexp(0, -self.slope * _log_odds(probabilities) - self.intercept))
        return calibrated

    @classmethod
    def fit(cls, probabilities: Sequence[float], is_right: Sequence[bool]) -> Self:
        """The likeliest line. A unit Gaussian prior keeps it near no change when there are few entities."""
        from scipy.optimize import minimize

        log_odds, signs = _log_odds(np.array(probabilities, float)), np.where(is_right, 1, -1)

        def loss(line: np.ndarray) -> float:
            misfit = np.logaddexp(0, -signs * (line[0] * log_odds + line[1])).sum()
            return float(misfit + np.square(line - [1, 0]).sum() / 2)

        slope, intercept = minimize(loss, [1, 0], method="L-BFGS-B", bounds=[(_LEAST_SLOPE, None), (None, None)]).x
        return cls(round(float(slope), 4), round(float(intercept), 4))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities.astype(float), 1 - _MOST_CERTAIN, _MOST_CERTAIN)
    log_odds: np.ndarray = np.log(clipped / (1 - clipped))
    return log_odds
