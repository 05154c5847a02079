"""From the members' outputs to entities."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain, RowSpan, path_spans, span_probabilities, viterbi
from csw_ner.features.batching import Batch, starts_of
from csw_ner.scoring.calibration import Calibration
from csw_ner.scoring.metrics import entity_sets
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.tagging.member import Member


@dataclass(frozen=True)
class Decoder:
    """A CRF over one `stage` of the members. Stacked ones have `weights`; the others take a weighted mean."""

    labels: Labels
    chain: Chain
    combine: str = "average"
    weights: np.ndarray | None = None
    bias: np.ndarray | None = None
    stage: str = "emissions"
    outside_bias: float = 0.0
    member_weights: Sequence[float] = ()
    calibration: Calibration = field(default_factory=Calibration)
    inside_opens: bool = False
    """Whether an `I-` that continues nothing opens an entity, as it does for the checkpoints of `transformers`."""

    @classmethod
    def of_members(cls, members: Sequence[Member], outside_bias: float = 0.0) -> "Decoder":
        weights = np.array([member.config.weight for member in members])
        chain = Chain.weighted([member.chain() for member in members], weights / weights.sum())
        return cls(
            members[0].labels, chain, outside_bias=outside_bias, member_weights=(weights / weights.mean()).tolist()
        )

    def emissions(self, members: Sequence[Batch], lengths: np.ndarray) -> np.ndarray:
        outputs = [stages[self.stage] for stages in members]
        if self.member_weights:
            outputs = [weight * output for weight, output in zip(self.member_weights, outputs)]
        scores = combine_members(outputs, self.combine)
        if self.weights is not None:
            scores = scores @ self.weights + self.bias
        scores[:, 0] += self.outside_bias
        return _with_stray_insides_opening(scores, lengths) if self.inside_opens else scores

    def label(self, sentences: Sequence[Sentence], emissions: np.ndarray) -> list[Sentence]:
        """The sentences with their best valid BIO tags."""
        path = viterbi(emissions, [len(sentence) for sentence in sentences], self.chain.constrained())
        return self.labels.tagged(sentences, path)

    def probabilities(self, emissions: np.ndarray, lengths: np.ndarray, spans: Sequence[RowSpan]) -> np.ndarray:
        """How likely each span is to be right. It does not change when the bias on `O` is moved after training."""
        unmoved = emissions.copy()
        unmoved[:, 0] -= self.calibration.bias_moved_by
        return self.calibration(np.array(span_probabilities(unmoved, lengths, self.chain.constrained(), spans)))

    def calibrated(self, gold: Sequence[Sentence], emissions: np.ndarray) -> "Decoder":
        """The same tags, with probabilities that fit how often its entities are right in `gold`."""
        plain, lengths = replace(self, calibration=Calibration()), np.array(list(map(len, gold)))
        path = viterbi(emissions, lengths, self.chain.constrained())
        predicted = self.labels.tagged(gold, path)
        wanted, judged = entity_sets(gold, predicted, strict=False)
        found = [(number, span) for number, sentence in enumerate(predicted) for span in sentence.spans()]
        marginals = dict(zip(found, plain.probabilities(emissions, lengths, path_spans(path)), strict=True))
        judged_in_order = [entity for entity in found if entity in judged]
        fitted = Calibration.fit([marginals[e] for e in judged_in_order], [e in wanted for e in judged_in_order])
        return replace(self, calibration=fitted)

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


def _with_stray_insides_opening(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Where a word's best label is such an `I-X`, its `B-X` takes that score. The best labels are then valid BIO."""
    best = scores.argmax(axis=1)
    types = (best + 1) // 2
    previous = np.roll(types, 1)
    previous[starts_of(lengths)] = 0
    rows = np.flatnonzero((best > 0) & (best % 2 == 0) & (previous != types))
    scores[rows, best[rows] - 1], scores[rows, best[rows]] = scores[rows, best[rows]], scores[rows, best[rows] - 1]
    return scores
