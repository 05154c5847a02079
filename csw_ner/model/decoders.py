"""The decoders that `decoder.kind` can name. Each turns the members' outputs into a score for each label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt, field_validator

from csw_ner.corpus.labels import Labels
from csw_ner.crf.crfsuite import Example, fit_crf
from csw_ner.crf.decoding import Chain, log_likelihood, word_probabilities
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.manifest import SavedFolder
from csw_ner.model.decoder import Decoder, DecoderKeys
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.trained import TrainedMember

_TINY = 1e-30


@dataclass(frozen=True, kw_only=True)
class NetworkDecoder(Decoder):
    """Averages the members' own scores, by their `weight`."""

    learns = False

    shares: Sequence[float]

    @classmethod
    def of(cls, members: Sequence[TrainedMember]) -> Self:
        if not members:  # a model that knows only languages
            return cls(labels=Labels([]), chain=Chain.of(np.zeros((1, 1))), shares=[])
        weights = np.array([member.config.weight for member in members])
        shares = weights / weights.sum()
        chain = Chain.weighted([member.chain() for member in members], shares)
        return cls(labels=members[0].labels, chain=chain, shares=shares.tolist())

    @classmethod
    def fit(cls, members: Sequence[TrainedMember], train: Inputs, keys: Any) -> Self:
        return cls.of(members)

    @classmethod
    def load(cls, members: Sequence[TrainedMember], saved: SavedFolder) -> Self:
        return cls.of(members)

    def save(self, folder: Path) -> None:
        """Write nothing, since it has no weights of its own."""

    def scores(self, outputs: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
        nothing = np.zeros((np.sum(lengths), len(self.labels)), np.float32)
        return sum((share * output for share, output in zip(self.shares, outputs)), nothing)

    def over(self, members: Sequence[TrainedMember]) -> Self:
        return replace(self, chain=self.of(members).chain)


@dataclass(frozen=True, kw_only=True)
class VoteDecoder(NetworkDecoder):
    """Averages the members' probabilities at each word. Unlike scores, those are comparable between kinds of member."""

    chains: Sequence[Chain] = ()

    @classmethod
    def of(cls, members: Sequence[TrainedMember]) -> Self:
        decoder = super().of(members)
        free = Chain.of(np.zeros_like(decoder.chain.transitions))
        return replace(decoder, chain=free, chains=[member.chain().constrained() for member in members])

    def scores(self, outputs: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
        own = [word_probabilities(output, lengths, chain) for output, chain in zip(outputs, self.chains)]
        scores: np.ndarray = np.log(super().scores(own, lengths) + _TINY)
        return scores

    def over(self, members: Sequence[TrainedMember]) -> Self:
        return replace(self, chains=self.of(members).chains)


Combination = Literal["average", "concatenate"]
_FILE = "crf.safetensors"


@dataclass(frozen=True, kw_only=True)
class LinearDecoder(Decoder):
    """A linear layer over the members' outputs, which is what both fitted decoders come to."""

    combine: Combination
    weights: np.ndarray
    bias: np.ndarray

    def scores(self, outputs: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
        return combine_members(outputs, self.combine) @ self.weights + self.bias

    def save(self, folder: Path) -> None:
        arrays = {"weights": self.weights, "bias": self.bias, **vars(self.chain)}
        save_arrays(folder / _FILE, arrays, {"combine": self.combine})

    @classmethod
    def load(cls, members: Sequence[TrainedMember], saved: SavedFolder) -> Self:
        arrays, notes = load_arrays(saved.file(_FILE))
        chain = Chain(arrays.pop("transitions"), arrays.pop("start"), arrays.pop("end"))
        return cls(
            labels=members[0].labels,
            chain=chain,
            combine=notes["combine"],
            weights=arrays["weights"],
            bias=arrays["bias"],
        )


def combine_members(outputs: Sequence[np.ndarray], how: Combination) -> np.ndarray:
    if how == "concatenate":
        return np.concatenate(outputs, axis=1)
    return sum(outputs[1:], outputs[0]) / len(outputs)


class BlendDecoder(LinearDecoder):
    """A stacker with a weight for each member and a bias on `O`, which a small held-out slice is enough to fit."""

    @classmethod
    def check(cls, keys: DecoderKeys, members: Sequence[MemberConfig]) -> None:
        if not keys.held_out:
            raise ValueError("a blend would trust whichever member memorised most: set decoder.held_out above 0")
        super().check(keys, members)

    @classmethod
    def fit(cls, members: Sequence[TrainedMember], train: Inputs, keys: DecoderKeys) -> Self:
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
    """Return the members' weights and the bias under which the `allowed` labels are likeliest.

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


class CrfsuiteKeys(DecoderKeys):
    combine: Combination = "average"
    dimensions: PositiveInt = 100
    c1: NonNegativeFloat = 1.0
    c2: NonNegativeFloat = 1e-3
    iterations: PositiveInt = 80


class CrfsuiteDecoder(LinearDecoder):
    """Section 2.3 of the 2018 paper: crfsuite, trained on the members' penultimate activations."""

    stage = "activations"
    takes_partial_labels = False

    @classmethod
    def check(cls, keys: CrfsuiteKeys, members: Sequence[MemberConfig]) -> None:
        if keys.combine == "average" and len({member.activation_shape for member in members}) > 1:
            raise ValueError("members of unlike widths cannot be averaged: set decoder.combine=concatenate")
        super().check(keys, members)

    @classmethod
    def fit(cls, members: Sequence[TrainedMember], train: Inputs, keys: CrfsuiteKeys) -> Self:
        labels = members[0].labels
        outputs = [member.word_stages(train, [cls.stage], "Activations")[cls.stage] for member in members]
        activations = combine_members(outputs, keys.combine)
        del outputs
        projection = _projection(activations, keys.dimensions)
        features = activations @ projection
        examples = _examples(features, labels.ids(train.sentences), train.lengths)
        crf = fit_crf(examples, (features.shape[1], len(labels)), c1=keys.c1, c2=keys.c2, iterations=keys.iterations)
        chain = Chain.of(crf.transitions)
        return cls(labels=labels, chain=chain, combine=keys.combine, weights=projection @ crf.state, bias=crf.bias)


def _projection(activations: np.ndarray, dimensions: int) -> np.ndarray:
    """Return the projection onto the main directions, since crfsuite's time and memory grow with the features."""
    if activations.shape[1] <= dimensions:
        return np.eye(activations.shape[1], dtype=np.float32)
    # Not centred: the mean direction stands in for a bias, which crfsuite does not have.
    _, directions = np.linalg.eigh((activations.T @ activations).astype(np.float64))
    return directions[:, : -dimensions - 1 : -1].astype(np.float32)


def _examples(features: np.ndarray, labels: np.ndarray, lengths: np.ndarray) -> Iterator[Example]:
    """Yield one sentence at a time, since a whole corpus would take gigabytes as dicts."""
    names = [str(number) for number in range(features.shape[1])]
    cuts = np.cumsum(lengths)[:-1]
    for rows, gold in zip(np.split(features, cuts), np.split(labels, cuts)):
        yield [dict(zip(names, row)) for row in rows.tolist()], gold.tolist()


DECODERS: dict[str, type[Decoder]] = {
    "network": NetworkDecoder,
    "vote": VoteDecoder,
    "crfsuite": CrfsuiteDecoder,
    "blend": BlendDecoder,
}


class DecoderConfig(CrfsuiteKeys, DecoderKeys):
    """Every decoder's keys, so that a search can vary `kind` beside them."""

    kind: str = "network"

    @field_validator("kind")
    @classmethod
    def _check_that_it_is_known(cls, kind: str) -> str:
        if kind not in DECODERS:
            raise ValueError(f"should be {' or '.join(map(repr, DECODERS))}")
        return kind

    @property
    def share_held_out(self) -> float:
        return self.held_out if DECODERS[self.kind].learns else 0.0
