"""One trial of a search, and the successive halving that stops it early."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Trial:
    """A point of the space, and what came of training it. Scores are in the search's metric.

    Attributes:
        number: Its place in the search, from 0.
        params: Recipe keys and their real values.
        status: `ok`, `pruned` if it was stopped early, or `failed`.
        dev_f1: The score that is searched for: the mean of `scores`. For a pruned trial, that of its best epoch.
        reason: Why it failed.
        curve: The score on dev after each epoch of its first run.
        seconds: How long it took.
        vals: The point in hyperopt's raw terms, from which TPE is rebuilt on resuming.
        scores: Of each seed and fold.
        retrained: Its mean score on new seeds, if it was confirmed.
        retrained_scores: Of each of those seeds.
        dev_losses: The loss on dev after each epoch in which F1 was 0, and None after the others.
        weights: How many its networks have.
        tokens_per_second: How fast it tags, for each second of processor time.
        same_as: An earlier trial of the same point, whose outcome it repeats without training.
        gain: The share by which the ensemble's loss fell when it could be selected too.

    Example:
        [(trial.params, trial.dev_f1) for trial in search.trials if trial.status == "ok"]
    """

    number: int
    params: dict[str, Any]
    status: Literal["ok", "pruned", "failed"]
    dev_f1: float | None = None
    reason: str | None = None
    curve: list[float] = field(default_factory=list)
    seconds: float = 0.0
    vals: dict[str, Any] = field(default_factory=dict)
    scores: list[float] = field(default_factory=list)
    retrained: float | None = None
    retrained_scores: list[float] = field(default_factory=list)
    dev_losses: list[float | None] = field(default_factory=list)
    weights: int | None = None
    tokens_per_second: float | None = field(default=None, compare=False)
    same_as: int | None = None
    gain: float | None = field(default=None, compare=False)

    @property
    def tie_break(self) -> float:
        """Minus the lowest dev loss, which ranks the trials that have found no entity."""
        return running_score(self.curve, self.dev_losses)[1] if self.curve else 0.0


RunningScore = tuple[float, float]


def running_score(curve: Sequence[float], dev_losses: Sequence[float | None]) -> RunningScore:
    """Return a run's best score so far and, if that is 0, minus its lowest dev loss."""
    losses = [loss for loss in dev_losses if loss is not None]
    return max(curve), -min(losses) if losses and not max(curve) else 0.0


def by_score(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that were trained to the end, from the best."""
    finished = (trial for trial in trials if trial.status == "ok" and trial.same_as is None)
    return sorted(finished, key=lambda trial: (-(trial.dev_f1 or 0), -trial.tie_break))


# Pruning is asynchronous successive halving (Li et al. 2020). At each rung, a trial goes on only if it is among the
# best of those that have reached that rung. That depends only on the log, so a resumed search is the same.
# The score after one epoch says nothing of the last, so no trial is judged by it.
_GRACE_EPOCHS = 2
_RUNGS = (1 / 8, 1 / 4, 1 / 2)
"""As shares of a trial's epochs."""
_SHARE_THAT_GOES_ON = 1 / 2
_FEWEST_TO_JUDGE_BY = 3

MinimumScores = dict[int, RunningScore]


def minimum_scores(history: Iterable[Trial], epochs: int) -> MinimumScores:
    """Return `{epoch: minimum score}`. A trial that scores below it after that epoch is pruned."""
    trained, minimums = [trial for trial in history if trial.same_as is None], {}
    for rung in {max(_GRACE_EPOCHS, round(share * epochs)) for share in _RUNGS} & set(range(epochs)):
        reached = [
            running_score(trial.curve[:rung], trial.dev_losses[:rung]) for trial in trained if len(trial.curve) >= rung
        ]
        if len(reached) >= _FEWEST_TO_JUDGE_BY:
            minimums[rung] = sorted(reached, reverse=True)[math.ceil(_SHARE_THAT_GOES_ON * (len(reached) + 1)) - 1]
    return minimums


def is_below_minimum(curve: Sequence[float], dev_losses: Sequence[float | None], minimums: MinimumScores) -> bool:
    return len(curve) in minimums and running_score(curve, dev_losses) < minimums[len(curve)]
