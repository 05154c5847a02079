"""Fitting the decoder over trained members."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from csw_ner.corpus.tags import OUTSIDE
from csw_ner.decoders.base import Decoder
from csw_ner.decoders.kinds import DECODERS, DecoderConfig
from csw_ner.features.inputs import Inputs
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.member import Member
from csw_ner.scoring.metrics import score

logger = logging.getLogger(__name__)

_BIASES = [step / 2 for step in range(-7, 10)]


def fit_decoder(
    members: Sequence[Member], train: Inputs, seen: Inputs, dev: Inputs | None, config: DecoderConfig
) -> tuple[Decoder, float | None]:
    """The decoder, fitted to `train`, with its bias and its calibration from dev, and its F1 there.

    `seen` is what the members were trained on.
    """
    kind = DECODERS[config.kind]
    if kind.learns:
        logger.info("Fitting the decoder to %s sentences", f"{len(train.sentences):,}")
    decoder = kind.fit(members, train, config)
    if dev is None:
        # A decoder that learns has met the classes in their true proportions.
        usual = 0.0 if kind.learns else downsampling_bias(seen, [member.config for member in members])
        return replace(decoder, outside_bias=usual if config.outside_bias == "dev" else config.outside_bias), None
    stages = [member.word_stages(dev, [decoder.stage]) for member in members]

    @cache
    def f1(bias: float) -> float:
        emissions = replace(decoder, outside_bias=bias).emissions(stages, dev.lengths)
        return score(dev.sentences, decoder.label(dev.sentences, emissions)).f1

    bias = best_bias(f1) if config.outside_bias == "dev" else config.outside_bias
    decoder = replace(decoder, outside_bias=bias)
    return decoder.calibrated(dev.sentences, decoder.emissions(stages, dev.lengths)), f1(bias)


def best_bias(f1: Callable[[float], float]) -> float:
    """Each bias's F1 is averaged with its neighbours', so that no chance spike wins. Ties go to the smallest."""
    smoothed = np.convolve(list(map(f1, _BIASES)), [1, 2, 1], "valid")
    return max(zip(_BIASES[1:-1], smoothed), key=lambda pair: (pair[1], -abs(pair[0])))[0]


def downsampling_bias(train: Inputs, members: Sequence[MemberConfig]) -> float:
    """The bias that gives `O` back the prior that negative downsampling took from it (Elkan 2001)."""
    outside = np.array([(sentence.tags or ()).count(OUTSIDE) for sentence in train.sentences]) + 1e-9
    is_always_kept = np.array([bool(sentence.spans()) or sentence.tokens in train.hard for sentence in train.sentences])
    kept = [outside @ np.where(is_always_kept, 1, member.entity_free_share) for member in members]
    return round(float(np.average(np.log(outside.sum() / np.array(kept)), weights=[m.weight for m in members])), 3)
