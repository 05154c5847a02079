"""From the members' outputs to entities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import bio_labels
from csw_ner.decoding import Chain, span_probabilities, viterbi
from csw_ner.networks.base import Network
from csw_ner.networks.batching import Batch
from csw_ner.storage.arrays import load_arrays, save_arrays


@dataclass(frozen=True)
class Decoder:
    """A CRF over one `stage` of the members. Stacked ones have `weights`; the others take the members' mean."""

    types: Sequence[str]
    chain: Chain
    combine: str = "average"
    weights: np.ndarray | None = None
    bias: np.ndarray | None = None
    stage: str = "emissions"
    outside_bias: float = 0.0

    @classmethod
    def of_networks(cls, networks: Sequence[Network], outside_bias: float = 0.0) -> "Decoder":
        chain = Chain.weighted([network.chain() for network in networks], np.full(len(networks), 1 / len(networks)))
        return cls(networks[0].types, chain, outside_bias=outside_bias)

    def emissions(self, members: Sequence[Batch]) -> np.ndarray:
        scores = combine_members([stages[self.stage] for stages in members], self.combine)
        if self.weights is not None:
            scores = scores @ self.weights + self.bias
        scores[:, 0] += self.outside_bias
        return scores

    def label(self, sentences: Sequence[Sentence], emissions: np.ndarray) -> list[Sentence]:
        """The sentences with their best valid BIO tags."""
        labels = bio_labels(self.types)
        path = viterbi(emissions, [len(sentence) for sentence in sentences], self.chain.constrained())
        tags = iter([labels[index] for index in path.tolist()])
        return [replace(sentence, tags=[next(tags) for _ in sentence.tokens]) for sentence in sentences]

    def probabilities(self, labelled: Sequence[Sentence], emissions: np.ndarray) -> list[float]:
        """The marginal probability of each entity that `label` found, in order."""
        lengths = [len(sentence) for sentence in labelled]
        spans = [
            (first + span.start, first + span.end, 2 * self.types.index(span.label) + 1)
            for first, sentence in zip(np.cumsum([0, *lengths]).tolist(), labelled)
            for span in sentence.spans()
        ]
        return span_probabilities(emissions, lengths, self.chain.constrained(), spans)

    def save(self, path: Path) -> None:
        assert self.weights is not None and self.bias is not None, "only a stacked CRF has weights of its own"
        notes = {"combine": self.combine, "stage": self.stage}
        save_arrays(path, {"weights": self.weights, "bias": self.bias, **vars(self.chain)}, notes)

    @classmethod
    def load(cls, path: Path, types: Sequence[str], outside_bias: float) -> "Decoder":
        arrays, notes = load_arrays(path)
        chain = Chain(arrays["transitions"], arrays["start"], arrays["end"])
        return cls(types, chain, notes["combine"], arrays["weights"], arrays["bias"], notes["stage"], outside_bias)


def combine_members(outputs: Sequence[np.ndarray], how: str) -> np.ndarray:
    if how == "concatenate":
        return np.concatenate(outputs, axis=1)
    return sum(outputs[1:], outputs[0]) / len(outputs)
