"""Training the top few trials again on new seeds, since the best of many scores owes much to its seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from csw_ner.search.results import Search
from csw_ner.search.trial import Trial, by_score

_SEEDS = 3
_PLANS = [(3, 3), (2, 3), (2, 2), (1, 2)]
"""How many top trials and how many seeds, from the dearest plan down. The starting recipe joins each."""
_FEWEST_TRIALS = 4
_MOST_OF_THE_TIME = 1 / 3


@dataclass(frozen=True)
class Confirmation:
    """`top` is the user's choice. Without one, it does as much as the budget has room for."""

    top: int | None
    seconds: float
    """The search's whole allowance."""
    jobs: int
    seeds_of_a_trial: int

    def seconds_to_reserve(self, trials: Sequence[Trial]) -> float:
        if self.top is not None or not (each := self._seconds_of_a_seed(trials)):
            return 0.0
        top, seeds = _plan_within(_MOST_OF_THE_TIME * self.seconds * self.jobs / each)
        return math.ceil((top + 1) / self.jobs) * seeds * each

    def finalists(self, search: Search, budget: int, seconds_left: float) -> tuple[list[Trial], int]:
        """Those that have yet to be confirmed, and the number of seeds. `budget` is in whole trials."""
        ranked, start = by_score(search.trials), search.start
        if self.top is not None:
            top, seeds = self.top, _SEEDS
        elif len(search.trials) < _FEWEST_TRIALS or not (ranked and ranked[0].dev_f1):
            top, seeds = 0, 0
        else:
            longest = max(len(trial.curve) for trial in search.trials) or 1
            spent = sum(len(t.curve) / longest if t.status == "pruned" else t.same_as is None for t in search.trials)
            in_time = seconds_left * self.jobs / (self._seconds_of_a_seed(ranked) or 1e-9)
            top, seeds = _plan_within(min(max((budget - spent) * self.seeds_of_a_trial, _runs(*_PLANS[-1])), in_time))
        chosen = [trial for trial in ranked if self.top is not None or trial is not start][:top]
        chosen += [start] if top and start and start.status != "failed" and start not in chosen else []
        return [trial for trial in chosen if trial.retrained is None], seeds

    def _seconds_of_a_seed(self, trials: Sequence[Trial]) -> float:
        """The median, since a worker's first trial also pays for its imports."""
        return median([trial.seconds for trial in by_score(trials)] or [0.0]) / self.seeds_of_a_trial


def _runs(top: int, seeds: int) -> int:
    return (top + 1) * seeds


def _plan_within(runs: float) -> tuple[int, int]:
    return next((plan for plan in _PLANS if _runs(*plan) <= runs), (0, 0))
