"""From the members' outputs to entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.features.batching import Batch
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.tagging.member import Member


@dataclass(frozen=True)
class Decoder:
    """A CRF over one `stage` of the members. Stacked ones have `weights`; the others take the members' mean."""

    labels: Labels
    chain: Chain
    combine: str = "average"
    weights: np.ndarray | None = None
    bias: np.ndarray | None = None
    stage: str = "emissions"
    outside_bias: float = 0.0

    @classmethod
    def of_members(cls, members: Sequence[Member], outside_bias: float = 0.0) -> "Decoder":
        chain = Chain.weighted([member.chain() for member in members], np.full(len(members), 1 / len(members)))
        return cls(members[0].labels, chain, outside_bias=outside_bias)

    def emissions(self, members: Sequence[Batch]) -> np.ndarray:
        scores = combine_members([stages[self.stage] for stages in members], self.combine)
        if self.weights is not None:
            scores = scores @ self.weights + self.bias
        scores[:, 0] += self.outside_bias
        return scores

    def label(self, sentences: Sequence[Sentence], emissions: np.ndarray) -> list[Sentence]:
        """The sentences with their best valid BIO tags."""
        path = viterbi(emissions, [len(sentence) for sentence in sentences], self.chain.constrained())
        return self.labels.tagged(sentences, path)

    def save(self, path: Path) -> None:
        assert self.weights is not None and self.bias is not None, "only a stacked CRF has weights of its own"
        notes = {"combine": self.combine, "stage": self.stage}
        save_arrays(path, {"weights": self.weights, "bias": self.bias, **vars(self.chain)}, notes)

    @classmethod
    def load(cls, path: Path, labels: Labels, outside_bias: float) -> "Decoder":
        arrays, notes = load_arrays(path)
        chain = Chain(arrays["transitions"], arrays["start"], arrays["end"])
        return cls(labels, chain, notes["combine"], arrays["weights"], arrays["bias"], notes["stage"], outside_bias)


def combine_members(outputs: Sequence[np.ndarray], how: str) -> np.ndarray:
    if how == "concatenate":
        return np.concatenate(outputs, axis=1)
    return sum(outputs[1:], outputs[0]) / len(outputs)
