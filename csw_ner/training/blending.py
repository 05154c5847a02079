"""A stacker with few weights: one for each member, and a bias on `O`. A small held-out slice is enough to fit it."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from csw_ner.decoding import Chain, log_likelihood
from csw_ner.networks.base import Network
from csw_ner.networks.inputs import Inputs
from csw_ner.training.decoder import Decoder


def blend(networks: Sequence[Network], held_out: Inputs) -> Decoder:
    types = networks[0].types
    emissions = [network.word_stages(held_out, ["emissions"], "Emissions")["emissions"] for network in networks]
    chains = [network.chain() for network in networks]
    shares, outside = fit_shares(emissions, chains, held_out.label_ids(types), held_out.lengths.tolist())
    identity = np.eye(2 * len(types) + 1, dtype=np.float32)
    weights = np.vstack([share * identity for share in shares.tolist()])
    return Decoder(types, Chain.weighted(chains, shares), "concatenate", weights, outside * identity[0], "emissions")


def fit_shares(
    emissions: Sequence[np.ndarray], chains: Sequence[Chain], labels: np.ndarray, lengths: Sequence[int]
) -> tuple[np.ndarray, float]:
    """The members' weights and the bias under which the labels are likeliest.

    A unit Gaussian prior around the plain mean keeps a tiny slice from giving wild weights.
    """
    stacked = np.array(emissions, np.float64)
    mean = np.array([*[1 / len(chains)] * len(chains), 0])

    def loss(point: np.ndarray) -> float:
        scores = np.tensordot(point[:-1], stacked, 1)
        scores[:, 0] += point[-1]
        chain = Chain.weighted(chains, point[:-1]).constrained()
        return float(np.square(point - mean).sum()) / 2 - log_likelihood(scores, lengths, chain, labels)

    found = minimize(loss, mean, method="L-BFGS-B", bounds=[*[(0, None)] * len(chains), (None, None)]).x
    return found[:-1], float(found[-1])
