"""Finding our stages among a port's arrays by their values, whatever the arrays' names and padding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csw_ner.errors import InputError, did_you_mean
from csw_ner.networks.batching import Batch
from csw_ner.ports.padding import Reader
from csw_ner.ports.stages import Stage

NEAR = 1e-3
"""The `distance` within which an array is surely meant to be the stage."""
DOUBTFUL = 0.2
"""The `likeness` below which only its shape speaks for it."""
_ROWS_TO_JUDGE_BY = 200
_ALIKE, _VERY_ALIKE = 0.5, 0.9


@dataclass(eq=False)
class Counterpart:
    """One of a port's arrays, read as one of our stages."""

    stage: Stage
    name: str
    array: np.ndarray
    read: Reader

    @property
    def rows(self) -> np.ndarray:
        return self.read(self.array)

    @property
    def aligned(self) -> np.ndarray:
        return self.stage.aligned(self.rows)

    @property
    def agrees(self) -> bool:
        return self.distance < NEAR and is_equal(self.stage.rows, self.aligned)

    @cached_property
    def distance(self) -> float:
        """The mean difference, as a share of our values' mean size."""
        ours, theirs = self._samples()
        return float(np.nan_to_num(np.abs(ours - theirs).mean() / (np.abs(ours).mean() + 1e-12), nan=np.inf))

    @cached_property
    def likeness(self) -> float:
        """Their correlation. It is also high if many values are equal, or if only the columns' order differs."""
        ours, theirs = self._samples()
        theirs = np.nan_to_num(theirs, posinf=0, neginf=0)
        shares_values = (np.isclose(ours, theirs, 1e-4, 0) & (np.abs(ours) % 1 > 1e-3)).mean() > 0.1
        is_reordered = is_equal(np.sort(ours), np.sort(theirs))
        first, second = (rows - rows.mean(axis=0, dtype=float) for rows in (ours, theirs))
        correlation = abs(np.vdot(first, second)) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30)
        return float(0.9 + correlation / 10 if shares_values or is_reordered else correlation)

    def _samples(self) -> tuple[np.ndarray, np.ndarray]:
        step = 1 + len(self.stage.rows) // _ROWS_TO_JUDGE_BY
        return self.stage.rows[::step], self.aligned[::step]


def is_equal(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return bool(np.abs(ours - theirs).max() <= 2e-4 * max(1, np.abs(ours).max()))


def candidates_for(stage: Stage, arrays: Batch) -> list[Counterpart]:
    return [Counterpart(stage, name, a, read) for name, a in arrays.items() for read in stage.readers(a.shape)]


class Matching:
    """`is_trace` says that the arrays are all that a module computed, and not those that its author chose to save."""

    def __init__(self, stages: Sequence[Stage], arrays: Batch, names: Mapping[str, str], *, is_trace: bool) -> None:
        self.is_trace = is_trace
        self.candidates = {stage: candidates_for(stage, arrays) for stage in stages}
        self._found: dict[Stage, Counterpart] = {}
        self._take_named(arrays, names)
        self._take_near()
        if not is_trace:
            known = {stage.name: stage for stage in stages if stage not in self._found}
            for stage in (stage for name, stage in known.items() if name in arrays):
                self._take_best([c for c in self.free_for(stage) if c.name == stage.name])
        self._take_likeliest()
        self.found = {stage: self._found[stage] for stage in stages if stage in self._found}
        """The counterpart of each stage that has one, in order."""

    def free_for(self, stage: Stage) -> list[Counterpart]:
        """Return the candidates that are not known to be another stage."""
        taken = {c.name for other, c in self._found.items() if other is not stage and c.distance < NEAR}
        return [candidate for candidate in self.candidates[stage] if candidate.name not in taken]

    def _take_named(self, arrays: Batch, names: Mapping[str, str]) -> None:
        stages = {stage.name: stage for stage in self.candidates}
        for theirs, ours in names.items():
            for name, known, what in ((theirs, arrays, "array"), (ours, stages, "stage")):
                if name not in known:
                    raise InputError(f"There is no {what} '{name}' to map. {did_you_mean(name, known)}")
            if not self._take_best([c for c in self.candidates[stages[ours]] if c.name == theirs]):
                wanted = stages[ours].rows.shape
                raise InputError(f"{theirs} has the shape {arrays[theirs].shape}, and {ours} has {wanted} when packed.")

    def _take_best(self, candidates: Sequence[Counterpart]) -> bool:
        if candidates:
            best = min(candidates, key=lambda candidate: candidate.distance)
            self._found[best.stage] = best
        return bool(candidates)

    def _take_near(self) -> None:
        """Two stages may be equal, and then one array may stand for both. Of equal arrays, the plainest name wins."""
        for stage, candidates in self.candidates.items():
            near = [candidate for candidate in candidates if candidate.distance < NEAR]
            if near and stage not in self._found:
                used, least = {c.name for c in self._found.values()}, min(c.distance for c in near)
                equal = [candidate for candidate in near if candidate.distance <= least + 1e-6]
                self._found[stage] = min(equal, key=lambda c: (c.name in used, c.name != stage.name, "(" in c.name))

    def _take_likeliest(self) -> None:
        """Pair the stages that are left with the arrays that are left, since a wrong stage equals nothing."""
        from scipy.optimize import linear_sum_assignment

        used = {counterpart.name for counterpart in self._found.values()}
        proven = {ancestor for stage, c in self._found.items() if c.agrees for ancestor in stage.ancestors}
        best: dict[tuple[Stage, str], Counterpart] = {}
        for stage in (stage for stage in self.candidates if stage not in self._found):
            options = (c for c in self.free_for(stage) if c.name not in used and self._may_be(c, stage in proven))
            best |= {(stage, c.name): c for c in sorted(options, key=lambda c: c.likeness)}
        stages, names = list(dict.fromkeys(s for s, _ in best)), list(dict.fromkeys(name for _, name in best))
        scores = [[1 + best[s, name].likeness if (s, name) in best else 0 for name in names] for s in stages]
        for row, column in zip(*linear_sum_assignment(scores, maximize=True)) if best else ():
            if counterpart := best.get((stages[row], names[column])):
                self._found[counterpart.stage] = counterpart

    def _may_be(self, candidate: Counterpart, is_proven: bool) -> bool:
        """Whether to take an array that differs for the stage. If a later stage agrees, it is likely not."""
        if self.is_trace and (is_proven or candidate.stage.mistakes_subwords(candidate.array.shape)):
            return False
        if is_proven:
            ours, theirs = candidate.stage.rows, candidate.rows
            activated = np.maximum(theirs, 0), np.tanh(theirs), (1 + np.tanh(theirs / 2)) / 2
            is_before_activation = any(is_equal(ours, rows) for rows in activated)
            return candidate.likeness > _VERY_ALIKE and not is_before_activation
        # A port may well leave out the second head.
        return candidate.stage.own_name != "segmentation" or candidate.likeness > _ALIKE
