"""The differences between two implementations, and whether float32's rounding explains them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from csw_ner.networks.batching import Batch

TOLERANCE = 1e-4
_TIMES_THE_ROUNDING = 10
_NOT_A_NUMBER = float(np.finfo(np.float32).max)

InFloat64 = Callable[[], tuple[Batch, Batch | None]]
"""It computes the same arrays in float64: by Keras, and by the other side if that can."""


@dataclass
class Gaps:
    """A `tolerance` of the user's is kept to exactly. Without one, a gap past 1e-4 is judged against float64.

    Some layers, such as XLM-R's inner ones at `<s>`, magnify rounding until no two right implementations agree within
    1e-4. So the other side departs only if it is further from Keras's float64 than ten times either side's rounding.
    """

    tolerance: float | None = None
    largest: dict[str, float] = field(default_factory=dict)
    _errors: dict[str, float] = field(default_factory=dict)
    _rounding: dict[str, float] = field(default_factory=dict)

    def add(
        self, ours: Batch, theirs: Batch, in_float64: InFloat64 | None, scales: Mapping[str, float] | None = None
    ) -> None:
        """Record the differences of one batch. Each is divided by its scale, if there are any."""

        def gap(name: str, first: Batch, second: Batch) -> float:
            return difference(first[name], second[name], scales[name] if scales else 1.0)

        gaps = {name: gap(name, ours, theirs) for name in ours if name in theirs}
        _raise_to(self.largest, gaps)
        doubtful = {name: found for name, found in gaps.items() if found > self._limit}
        if doubtful and in_float64 and self.tolerance is None and max(doubtful.values()) < _NOT_A_NUMBER:
            exact, their_exact = in_float64()
            for rounded, unrounded in [(ours, exact), *([(theirs, their_exact)] if their_exact else [])]:
                _raise_to(self._rounding, {name: gap(name, rounded, unrounded) for name in doubtful})
            doubtful = {name: gap(name, theirs, exact) for name in doubtful}
        _raise_to(self._errors, doubtful)

    @property
    def departures(self) -> list[str]:
        """The names that depart, in the order of the arrays."""
        allowed = {name: self._limit + _TIMES_THE_ROUNDING * self._rounding.get(name, 0.0) for name in self.largest}
        return [name for name, most in allowed.items() if self._errors.get(name, 0.0) > most]

    @property
    def _limit(self) -> float:
        return TOLERANCE if self.tolerance is None else self.tolerance


def difference(first: np.ndarray, second: np.ndarray, scale: float = 1.0) -> float:
    """Return the largest difference. A NaN counts as the largest possible, since it would pass every comparison."""
    largest = float(np.max(np.abs(first - second))) / scale
    return largest if largest < _NOT_A_NUMBER else _NOT_A_NUMBER


def loss_scale(loss: float) -> float:
    """Return what a gap in the loss is relative to. A tiny CRF loss is mostly the rounding of two large sums."""
    return max(abs(loss), 0.1)


def gradient_scales(gradients: Batch) -> dict[str, float]:
    """Return each gradient's largest entry.

    One that should be zero, as that of attention's key bias, is held to the others'.
    """
    largest = {name: float(np.abs(gradient).max()) for name, gradient in gradients.items()}
    return {name: max(own, 0.01 * max(largest.values()), 1e-30) for name, own in largest.items()}


def _raise_to(highest: dict[str, float], new: Mapping[str, float]) -> None:
    highest.update({name: max(value, highest.get(name, 0.0)) for name, value in new.items()})
