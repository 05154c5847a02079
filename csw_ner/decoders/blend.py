"""A stacker with few weights: one for each member, and a bias on `O`. A small held-out slice is enough to fit it."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from csw_ner.crf.decoding import Chain, log_likelihood
from csw_ner.decoders.base import DecoderKeys
from csw_ner.decoders.linear import LinearDecoder
from csw_ner.features.inputs import Inputs
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.member import Member


class BlendDecoder(LinearDecoder):
    @classmethod
    def check(cls, keys: DecoderKeys, members: Sequence[MemberConfig]) -> None:
        if not keys.held_out:
            raise ValueError("a blend would trust whichever member memorised most: set decoder.held_out above 0")
        super().check(keys, members)

    @classmethod
    def fit(cls, members: Sequence[Member], train: Inputs, keys: DecoderKeys) -> Self:
        labels = members[0].labels
        emissions = [member.word_stages(train, ["emissions"], "Emissions")["emissions"] for member in members]
        chains = [member.chain() for member in members]
        shares, outside = fit_shares(emissions, chains, labels.allowed(train.sentences), train.lengths.tolist())
        identity = np.eye(len(labels), dtype=np.float32)
        weights = np.vstack([share * identity for share in shares.tolist()])
        chain = Chain.weighted(chains, shares)
        return cls(labels=labels, chain=chain, combine="concatenate", weights=weights, bias=outside * identity[0])


def fit_shares(
    emissions: Sequence[np.ndarray], chains: Sequence[Chain], allowed: np.ndarray, lengths: Sequence[int]
) -> tuple[np.ndarray, float]:
    """The members' weights and the bias under which the `allowed` labels are likeliest.

    A unit Gaussian prior around the plain mean keeps a tiny slice from giving wild weights.
    """
    from scipy.optimize import minimize

    stacked = np.array(emissions, np.float64)
    mean = np.array([*[1 / len(chains)] * len(chains), 0])

    def loss(point: np.ndarray) -> float:
        scores = np.tensordot(point[:-1], stacked, 1)
        scores[:, 0] += point[-1]
        chain = Chain.weighted(chains, point[:-1]).constrained()
        return float(np.square(point - mean).sum()) / 2 - log_likelihood(scores, lengths, chain, allowed)

    found = minimize(loss, mean, method="L-BFGS-B", bounds=[*[(0, None)] * len(chains), (None, None)]).x
    return found[:-1], float(found[-1])
