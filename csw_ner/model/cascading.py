"""Cascades: running what is slow only on the sentences that something quick is unsure of."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from csw_ner.corpus.significance import f1_of
from csw_ner.model.decoder import Decoder
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.networks.batching import Batch
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.trained import TrainedMember

_STEPS = 20
_PASS_NONE, _PASS_ALL = 1.0, -1.0


def can_cascade(members: Sequence[TrainedMember], decoder: Decoder) -> bool:
    """Whether there are both quick members and transformers, and the decoder can do without the transformers."""
    return not decoder.learns and set(are_quick(members)) == {True, False}


def are_quick(members: Sequence[TrainedMember]) -> list[bool]:
    return [member.config.runs_best_on_one_thread for member in members]


def run_members(
    members: Sequence[TrainedMember], decoder: Decoder, inputs: Inputs, more_stages: Sequence[str] = ()
) -> tuple[np.ndarray, list[Batch]]:
    """Return the decoder's emissions, and the stages of each member that read every sentence."""
    wanted = [decoder.stage, *more_stages]
    if not decoder.min_doubt:
        stages = [member.word_stages(inputs, wanted) for member in members]
        return decoder.emissions(stages, inputs.lengths), stages

    quick = {n: members[n].word_stages(inputs, wanted) for n in np.flatnonzero(are_quick(members)).tolist()}
    emissions, doubts = quick_opinion(members, decoder, list(quick.values()), inputs.lengths)
    if (is_passed := doubts > decoder.min_doubt).any():
        passed = replace(inputs, sentences=list(compress(inputs.sentences, is_passed)), reused=False)
        rows = np.repeat(is_passed, inputs.lengths)
        stages = [
            {decoder.stage: quick[n][decoder.stage][rows]}
            if n in quick
            else member.word_stages(passed, [decoder.stage])
            for n, member in enumerate(members)
        ]
        emissions[rows] = decoder.emissions(stages, passed.lengths)
    return emissions, list(quick.values())


def quick_opinion(
    members: Sequence[TrainedMember], decoder: Decoder, quick_stages: Sequence[Batch], lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the emissions of the quick members alone, and how much they doubt each sentence.

    The doubt leaves out the bias on `O`, so that moving the bias passes on the same sentences.
    """
    assert isinstance(decoder, NetworkDecoder)
    alone = decoder.of(list(compress(members, are_quick(members))))
    emissions = alone.emissions(quick_stages, lengths)
    doubts = alone.doubts(emissions, lengths)
    emissions[:, 0] += decoder.outside_bias
    return emissions, doubts


class Point(NamedTuple):
    """A threshold of doubt, the share of dev's tokens that it passes on, and the F1 that results."""

    threshold: float
    share: float
    f1: float


def curve(doubts: np.ndarray, lengths: np.ndarray, quick: np.ndarray, slow: np.ndarray) -> list[Point]:
    """Return points from passing on nothing to passing on everything, in about equal steps.

    `quick` and `slow` are the `sentence_counts` of the two ways to tag dev.
    """
    # Midway between two sentences' doubts, so that rounding sends neither the other way.
    distinct = np.unique(doubts.round(6))
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    wanted = np.quantile(np.repeat(doubts, lengths), np.arange(1, _STEPS) / _STEPS)
    places = np.unique(np.searchsorted(midpoints, wanted))
    thresholds = midpoints[places[places < len(midpoints)]]

    def point(threshold: float) -> Point:
        is_passed = doubts > threshold
        counts = np.where(is_passed[:, None], slow, quick).sum(axis=0)
        return Point(threshold, float(lengths[is_passed].sum() / lengths.sum()), float(f1_of(counts)))

    return list(map(point, [_PASS_NONE, *thresholds[::-1].tolist(), _PASS_ALL]))


def cheapest_within(points: Sequence[Point], max_loss: float) -> Point:
    """Return the point that passes on least, and loses at most `max_loss` against passing on everything."""
    # All that pass on more must be good enough too, so that no chance spike is chosen.
    return next(p for n, p in enumerate(points) if all(q.f1 >= points[-1].f1 - max_loss for q in points[n:]))


def for_record(points: Sequence[Point], chosen: Point) -> list[dict[str, Any]]:
    return [point._asdict() | {"chosen": point is chosen} for point in points]
