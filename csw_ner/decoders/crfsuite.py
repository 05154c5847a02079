"""Section 2.3 of the 2018 paper: crfsuite, trained on the members' penultimate activations."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from csw_ner.crf.crfsuite import Example, fit_crf
from csw_ner.crf.decoding import Chain
from csw_ner.decoders.base import DecoderKeys
from csw_ner.decoders.linear import Combination, LinearDecoder, combine_members
from csw_ner.features.inputs import Inputs
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.member import Member

_NEVER = -1e4


class CrfsuiteKeys(DecoderKeys):
    combine: Combination = "average"
    dimensions: PositiveInt = 100
    c1: NonNegativeFloat = 1.0
    c2: NonNegativeFloat = 1e-3
    iterations: PositiveInt = 80


class CrfsuiteDecoder(LinearDecoder):
    stage = "activations"
    takes_partial_labels = False

    @classmethod
    def check(cls, keys: CrfsuiteKeys, members: Sequence[MemberConfig]) -> None:
        if keys.combine == "average" and len({member.activation_shape for member in members}) > 1:
            raise ValueError("members of unlike widths cannot be averaged: set decoder.combine=concatenate")
        super().check(keys, members)

    @classmethod
    def fit(cls, members: Sequence[Member], train: Inputs, keys: CrfsuiteKeys) -> Self:
        labels = members[0].labels
        outputs = [member.word_stages(train, [cls.stage], "Activations")[cls.stage] for member in members]
        activations = combine_members(outputs, keys.combine)
        del outputs
        projection = _projection(activations, keys.dimensions)
        features = activations @ projection
        examples = _examples(features, labels.ids(train.sentences), train.lengths)
        crf = fit_crf(examples, (features.shape[1], len(labels)), c1=keys.c1, c2=keys.c2, iterations=keys.iterations)
        bias = np.where(crf.seen, 0, _NEVER).astype(np.float32)
        chain = Chain.of(crf.transitions)
        return cls(labels=labels, chain=chain, combine=keys.combine, weights=projection @ crf.state, bias=bias)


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
