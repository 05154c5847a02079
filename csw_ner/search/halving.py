"""Asynchronous successive halving (Li et al. 2020), in the form that stops a trial for good.

At each rung, a trial goes on only if it is among the best of those that have reached that rung. The bars depend only on
the log, so a resumed search is the same.
"""

import math
from collections.abc import Iterable, Sequence

from csw_ner.search.trial import Standing, Trial, standing

# The score after one epoch says nothing of the last, so no trial is judged by it.
_GRACE_EPOCHS = 2
_RUNGS = (1 / 8, 1 / 4, 1 / 2)
"""As shares of a trial's epochs."""
_SHARE_THAT_GOES_ON = 1 / 2
_FEWEST_TO_JUDGE_BY = 3

Bars = dict[int, Standing]


def bars_for(history: Iterable[Trial], epochs: int) -> Bars:
    """For a trial of so many epochs, the standing that it needs after each epoch that is a rung."""
    trained, bars = [trial for trial in history if trial.same_as is None], {}
    for rung in {max(_GRACE_EPOCHS, round(share * epochs)) for share in _RUNGS} & set(range(epochs)):
        reached = [
            standing(trial.curve[:rung], trial.dev_losses[:rung]) for trial in trained if len(trial.curve) >= rung
        ]
        if len(reached) >= _FEWEST_TO_JUDGE_BY:
            bars[rung] = sorted(reached, reverse=True)[math.ceil(_SHARE_THAT_GOES_ON * (len(reached) + 1)) - 1]
    return bars


def falls_short(curve: Sequence[float], dev_losses: Sequence[float | None], bars: Bars) -> bool:
    return len(curve) in bars and standing(curve, dev_losses) < bars[len(curve)]
