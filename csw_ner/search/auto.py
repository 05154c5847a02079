"""The search `auto`: a portfolio of first points, and then the kind of member that adds most for its time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import fmean, median
from typing import Any, ClassVar

import psutil

from csw_ner.corpus.labels import Labels, is_partly_labelled
from csw_ner.corpus.sentence import Sentence
from csw_ner.files.lines import read_toml
from csw_ner.networks.schedule import MOST_PASSES
from csw_ner.runtime import thread_count
from csw_ner.search.settings import Settings, kind_of_point
from csw_ner.search.space import flatten_params, params_at
from csw_ner.search.suggestion import suggestions
from csw_ner.search.trial import Trial, by_score

AUTO = "auto"
_KIND = "kind"
"""The label of the space's choice between kinds."""

_MOST_JOBS = 8
_BYTES_FOR_A_JOB, _BYTES_FOR_A_TRANSFORMER = 1.5e9, 5e9
_GPU_SPEED_UP = 20
_MARGIN = 1.15
_DRAWS_OF_A_KIND = 4
_LATEST_GAINS = 2
_HOPED_GAIN = 0.01
"""What a kind's second trial is expected to add if its first added nothing. It falls quickly with further trials."""


def starting_recipe(train: Sequence[Sentence]) -> str:
    """Return the cheapest recipe that can learn from the sentences."""
    return "small" if any(map(is_partly_labelled, train)) else "crf"


def default_jobs() -> int:
    return max(1, min(thread_count(), _MOST_JOBS, int(psutil.virtual_memory().available / _BYTES_FOR_A_JOB)))


@dataclass(frozen=True)
class AutoSettings(Settings):
    stops_at_deadline: ClassVar[bool] = True

    train: Sequence[Sentence] = ()
    threads: int = 1
    has_gpu: bool = False

    def _given_points(self) -> list[dict[str, Any]]:
        portfolio = read_toml(Path(__file__).with_name("portfolio.toml"))["members"]
        points = [{f"members.{key}": value for key, value in member.items()} for member in portfolio]
        return [*map(flatten_params, self.points), *sorted(points, key=self._work)]

    def _can_start(
        self, params: Mapping[str, Any], history: Sequence[Trial], running: Sequence[Trial], seconds_left: float
    ) -> bool:
        """Whether the point suits the data and the machine, and should end in time. The first always starts."""
        network, kind = params["members.network"], kind_of_point(params)
        if network == "crf" and self.recipe.networks:
            return False
        own = [trial for trial in history if kind_of_point(trial.params) == kind]
        if own and not by_score(own) and any(trial.status == "failed" for trial in own):
            return False  # as when its encoder cannot be downloaded
        if network == "moe":
            others = sum(trial.params["members.network"] == "moe" for trial in running)
            if (others + 1) * _BYTES_FOR_A_TRANSFORMER > psutil.virtual_memory().available or (others and self.has_gpu):
                return False
        slowness = median([trial.seconds / self._work(trial.params) for trial in by_score(own)] or [1.0])
        return _MARGIN * slowness * self._work(params) < seconds_left or not (running or by_score(history))

    def _suggestions(
        self, number: int, history: Sequence[Trial], running: Sequence[Trial], seconds_left: float
    ) -> Iterable[dict[str, Any]]:
        """Yield points that can start, of the most promising kinds first."""
        branches = self.space[_KIND].inputs()[1:]
        by_kind = [[t for t in history if t.vals.get(_KIND) == index] for index in range(len(branches))]

        def promise(index: int) -> float:
            finished = [trial for trial in by_kind[index] if trial.status == "ok"]
            if not finished:
                return -math.inf
            gains = [max(trial.gain or 0.0, 0.0) for trial in finished[-_LATEST_GAINS:]]
            underway = sum(trial.vals.get(_KIND) == index for trial in running)
            hoped = (fmean(gains) + _HOPED_GAIN / len(finished) ** 2) / (1 + underway)
            return hoped / median(self._work(trial.params) for trial in finished)

        for index in sorted(range(len(branches)), key=promise, reverse=True):
            drawn = suggestions(branches[index], by_kind[index], number, self.algorithm, self.recipe.seed)
            for vals in ({_KIND: index, **own} for own in islice(drawn, _DRAWS_OF_A_KIND)):
                if self._can_start(params_at(self.space, vals), history, running, seconds_left):
                    yield vals

    def _work(self, params: Mapping[str, Any]) -> float:
        """Return about how many seconds a point takes on a recent core. The trials then correct that for each kind."""
        member: Any = self._searched.with_values(params).members[0]
        words, characters, labels = self._sizes
        runs = self.scoring.seeds * (self.scoring.folds or 1)
        seconds: float
        if member.network == "crf":
            seconds = 1 + 2.5e-7 * words * labels * member.iterations
        elif member.network == "gated":
            seconds = 8 + (2e-5 + 4.3e-10 * member.filters**2 * member.kernel_size) * words * member.epochs
        else:
            subwords = characters / 2.4
            passes = member.epochs * min(
                max(1, math.ceil(member.min_steps * member.batch_size / subwords)), MOST_PASSES
            )
            speed_up = _GPU_SPEED_UP if self.has_gpu else self.threads**0.8
            seconds = 40 + (2.2e-3 if "MiniLM" in member.encoder else 7e-3) * subwords * passes / speed_up
        return runs * seconds

    @cached_property
    def _sizes(self) -> tuple[int, int, int]:
        tokens = [token for sentence in self.train for token in sentence.tokens]
        return len(tokens), sum(map(len, tokens)), len(Labels.of(self.train))
