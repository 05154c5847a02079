"""A stacker with few weights: one for each member, and a bias on `O`. A small held-out slice is enough to fit it."""

from collections.abc import Sequence

import numpy as np

from csw_ner.crf.decoding import Chain, log_likelihood
from csw_ner.features.inputs import Inputs
from csw_ner.tagging.decoder import Decoder
from csw_ner.tagging.member import Member


def blend(members: Sequence[Member], held_out: Inputs) -> Decoder:
    labels = members[0].labels
    emissions = [member.word_stages(held_out, ["emissions"], "Emissions")["emissions"] for member in members]
    chains = [member.chain() for member in members]
    shares, outside = fit_shares(emissions, chains, labels.allowed(held_out.sentences), held_out.lengths.tolist())
    identity = np.eye(len(labels), dtype=np.float32)
    weights = np.vstack([share * identity for share in shares.tolist()])
    return Decoder(labels, Chain.weighted(chains, shares), "concatenate", weights, outside * identity[0], "emissions")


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
