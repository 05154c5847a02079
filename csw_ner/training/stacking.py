"""Fitting the decoder over trained members."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from csw_ner.corpus.tags import OUTSIDE
from csw_ner.crf.crfsuite import Example, fit_crf
from csw_ner.crf.decoding import Chain
from csw_ner.features.inputs import Inputs
from csw_ner.recipes.members import MemberConfig
from csw_ner.recipes.schema import DecoderConfig
from csw_ner.scoring.metrics import score
from csw_ner.tagging.decoder import Decoder, combine_members
from csw_ner.tagging.member import Member
from csw_ner.training.blending import blend

logger = logging.getLogger(__name__)

_NEVER = -1e4
_BIASES = [step / 2 for step in range(-7, 10)]


def fit_decoder(
    members: Sequence[Member], train: Inputs, dev: Inputs | None, config: DecoderConfig
) -> tuple[Decoder, float | None]:
    """The decoder, with its bias and its calibration from dev, and its F1 there."""
    if config.kind == "network":
        decoder = Decoder.of_members(members)
    else:
        logger.info("Fitting the decoder to %s sentences", f"{len(train.sentences):,}")
        decoder = stack(members, train, config) if config.kind == "crfsuite" else blend(members, train)
    if dev is None:
        return replace(decoder, outside_bias=0.0 if config.outside_bias == "dev" else config.outside_bias), None
    stages = [member.word_stages(dev, [decoder.stage]) for member in members]

    @cache
    def f1(bias: float) -> float:
        emissions = replace(decoder, outside_bias=bias).emissions(stages, dev.lengths)
        return score(dev.sentences, decoder.label(dev.sentences, emissions)).f1

    bias = best_bias(f1) if config.outside_bias == "dev" else config.outside_bias
    decoder = replace(decoder, outside_bias=bias)
    return decoder.calibrated(dev.sentences, decoder.emissions(stages, dev.lengths)), f1(bias)


def best_bias(f1: Callable[[float], float]) -> float:
    """Each bias's F1 is averaged with its neighbours', so that no lucky spike wins. Ties go to the smallest."""
    smoothed = np.convolve(list(map(f1, _BIASES)), [1, 2, 1], "valid")
    return max(zip(_BIASES[1:-1], smoothed), key=lambda pair: (pair[1], -abs(pair[0])))[0]


def downsampling_bias(train: Inputs, members: Sequence[MemberConfig]) -> float:
    """The bias that gives `O` back the prior that negative downsampling took from it (Elkan 2001)."""
    outside = np.array([(sentence.tags or ()).count(OUTSIDE) for sentence in train.sentences]) + 1e-9
    is_always_kept = np.array([bool(sentence.spans()) or sentence.tokens in train.hard for sentence in train.sentences])
    kept = [outside @ np.where(is_always_kept, 1, member.entity_free_share) for member in members]
    return round(float(np.average(np.log(outside.sum() / np.array(kept)), weights=[m.weight for m in members])), 3)


def stack(members: Sequence[Member], train: Inputs, config: DecoderConfig) -> Decoder:
    """Section 2.3 of the 2018 paper: crfsuite, trained on the members' penultimate activations."""
    labels = members[0].labels
    outputs = [member.word_stages(train, ["activations"], "Activations")["activations"] for member in members]
    activations = combine_members(outputs, config.combine)
    del outputs
    projection = _projection(activations, config.dimensions)
    features = activations @ projection
    crf = fit_crf(
        _examples(features, labels.ids(train.sentences), train.lengths),
        (features.shape[1], len(labels)),
        c1=config.c1,
        c2=config.c2,
        iterations=config.iterations,
    )
    bias = np.where(crf.seen, 0, _NEVER).astype(np.float32)
    return Decoder(labels, Chain.of(crf.transitions), config.combine, projection @ crf.state, bias, "activations")


def _projection(activations: np.ndarray, dimensions: int) -> np.ndarray:
    """crfsuite's time and memory grow with the features, so wider activations keep their main directions only."""
    if activations.shape[1] <= dimensions:
        return np.eye(activations.shape[1], dtype=np.float32)
    # Not centred: the mean direction stands in for a bias, which crfsuite does not have.
    _, directions = np.linalg.eigh((activations.T @ activations).astype(np.float64))
    return directions[:, : -dimensions - 1 : -1].astype(np.float32)


def _examples(features: np.ndarray, labels: np.ndarray, lengths: np.ndarray) -> Iterator[Example]:
    """A sentence at a time: as dicts, a whole corpus would take gigabytes."""
    names = [str(number) for number in range(features.shape[1])]
    cuts = np.cumsum(lengths)[:-1]
    for rows, gold in zip(np.split(features, cuts), np.split(labels, cuts)):
        yield [dict(zip(names, row)) for row in rows.tolist()], gold.tolist()
