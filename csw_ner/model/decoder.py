"""What every decoder does once it has a score for each label at each word."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.scoring import entity_sets
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain, RowSpan, log_likelihoods, path_spans, span_probabilities, viterbi
from csw_ner.errors import InputError
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, starts_of
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.trained import TrainedMember
from csw_ner.section import Section, Share

# Rounding makes some probabilities exactly 1, whose log odds would be infinite.
_MOST_CERTAIN = 1 - 1e-6
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a line through the log odds. Its slope is positive, so entities keep their order."""

    slope: float = 1.0
    intercept: float = 0.0
    bias_moved_by: float = 0.0
    """How far the bias on `O` has been moved since the line was fitted."""

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        if (self.slope, self.intercept) == (1, 0):
            return probabilities
        calibrated: np.ndarray = np.exp(-np.logaddexp(0, -self.slope * _log_odds(probabilities) - self.intercept))
        return calibrated

    @classmethod
    def fit(cls, probabilities: Sequence[float], is_right: Sequence[bool]) -> Self:
        """Fit the likeliest line. A unit Gaussian prior keeps it near no change when there are few entities."""
        from scipy.optimize import minimize

        log_odds, signs = _log_odds(np.array(probabilities, float)), np.where(is_right, 1, -1)

        def loss(line: np.ndarray) -> float:
            misfit = np.logaddexp(0, -signs * (line[0] * log_odds + line[1])).sum()
            return float(misfit + np.square(line - [1, 0]).sum() / 2)

        slope, intercept = minimize(loss, [1, 0], method="L-BFGS-B", bounds=[(_LEAST_SLOPE, None), (None, None)]).x
        return cls(round(float(slope), 4), round(float(intercept), 4))


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities.astype(float), 1 - _MOST_CERTAIN, _MOST_CERTAIN)
    log_odds: np.ndarray = np.log(clipped / (1 - clipped))
    return log_odds


class DecoderKeys(Section):
    """The keys that all decoders have."""

    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    outside_bias: float | Literal["dev"] = 0.0
    min_doubt: Share | Literal["dev"] = 0.0


@dataclass(frozen=True, kw_only=True)
class Decoder(ABC):
    """A CRF over one `stage` of the members."""

    stage: ClassVar[str] = "emissions"
    learns: ClassVar[bool] = True
    """Whether it is fitted to labelled sentences."""
    takes_partial_labels: ClassVar[bool] = True

    labels: Labels
    chain: Chain
    outside_bias: float = 0.0
    min_doubt: float = 0.0
    """Above 0, transformers read only the sentences that the other members doubt more than this."""
    calibration: Calibration = field(default_factory=Calibration)
    inside_opens: bool = False
    """Whether an `I-` that continues nothing opens an entity, as it does for the checkpoints of `transformers`."""

    @classmethod
    def check(cls, keys: Any, members: Sequence[MemberConfig]) -> None:
        """Raise a ValueError if a recipe's keys or members do not suit it."""
        if cls.learns and any(member.weight != 1 for member in members):
            raise ValueError(f"a {keys.kind} decoder weighs the members itself: leave members.weight at 1")

    @classmethod
    @abstractmethod
    def fit(cls, members: Sequence[TrainedMember], train: Inputs, keys: Any) -> Self: ...

    @classmethod
    @abstractmethod
    def load(cls, members: Sequence[TrainedMember], saved: SavedFolder) -> Self: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def scores(self, outputs: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
        """Combine each member's `stage` into a new array of scores."""

    def over(self, members: Sequence[TrainedMember]) -> Self:
        """Return the same decoder, for members that have been given other weights."""
        return self

    def emissions(self, members: Sequence[Batch], lengths: np.ndarray) -> np.ndarray:
        scores = self.scores([stages[self.stage] for stages in members], lengths)
        if np.isnan(scores).any():
            raise InputError("The model's scores are NaN, so some of its weights are damaged. Use another copy of it.")
        scores[:, 0] += self.outside_bias
        return _with_stray_insides_opening(scores, lengths) if self.inside_opens else scores

    def label(self, sentences: Sequence[Sentence], emissions: np.ndarray) -> list[Sentence]:
        """Return the sentences with their best valid BIO tags."""
        path = viterbi(emissions, [len(sentence) for sentence in sentences], self.chain.constrained())
        return self.labels.tagged(sentences, path)

    def probabilities(self, emissions: np.ndarray, lengths: np.ndarray, spans: Sequence[RowSpan]) -> np.ndarray:
        """Return how likely each span is to be right.

        It does not change when the bias on `O` is moved after training.
        """
        unmoved = emissions.copy()
        unmoved[:, 0] -= self.calibration.bias_moved_by
        return self.calibration(np.array(span_probabilities(unmoved, lengths, self.chain.constrained(), spans)))

    def doubts(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return, for each sentence, the probability that its best tags are not all right."""
        chain = self.chain.constrained()
        is_best = np.eye(len(self.labels), dtype=bool)[viterbi(emissions, lengths, chain)]
        doubts: np.ndarray = -np.expm1(log_likelihoods(emissions, lengths, chain, is_best))
        return doubts

    def calibrated(self, gold: Sequence[Sentence], emissions: np.ndarray) -> Self:
        """Return the same tags, with probabilities that fit how often its entities are right in `gold`."""
        plain, lengths = replace(self, calibration=Calibration()), np.array(list(map(len, gold)))
        path = viterbi(emissions, lengths, self.chain.constrained())
        predicted = self.labels.tagged(gold, path)
        wanted, judged = entity_sets(spelled_like(gold, self.labels.types), predicted, strict=False)
        found = [(number, span) for number, sentence in enumerate(predicted) for span in sentence.spans()]
        marginals = dict(zip(found, plain.probabilities(emissions, lengths, path_spans(path)), strict=True))
        judged_in_order = [entity for entity in found if entity in judged]
        fitted = Calibration.fit([marginals[e] for e in judged_in_order], [e in wanted for e in judged_in_order])
        return replace(self, calibration=fitted)


def _with_stray_insides_opening(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Where a word's best label is an `I-X` that continues nothing, give its score to `B-X`.

    The best labels are then valid BIO.
    """
    best = scores.argmax(axis=1)
    types = (best + 1) // 2
    previous = np.roll(types, 1)
    previous[starts_of(lengths)] = 0
    rows = np.flatnonzero((best > 0) & (best % 2 == 0) & (previous != types))
    scores[rows, best[rows] - 1], scores[rows, best[rows]] = scores[rows, best[rows]], scores[rows, best[rows] - 1]
    return scores
