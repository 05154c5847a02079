"""Greedy ensemble selection (Caruana et al. 2004), cross-validated against taking the best single trial."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.splits import fold_numbers
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.search.trained import Predictions

_ROUNDS = 20
_FOLDS = 5
_RIVALS = 5
"""How many of the best trials could be the best one on a part of the scored data."""
_TINY = 1e-30


@dataclass(frozen=True)
class Selection:
    """The trials that make up a search's model. Scores are in the search's metric.

    Attributes:
        weights: The share of the vote of each chosen trial, by number. It has one trial if no ensemble beat that.
        score: Of the model, on all the scored data. That data chose it, so this is biased upwards.
        cross_validated: The score of an ensemble when each fifth is tagged by what the other four fifths select.
        single_cross_validated: The same, when they select the best single trial.
        tokens_per_second: How fast the model tags, as estimated from its trials.
        steps: The ensemble as it grows: the number of the trial that joins, the score, and the speed.

    Example:
        search.selection.weights, search.selection.cross_validated
    """

    weights: dict[int, float]
    score: float
    cross_validated: float
    single_cross_validated: float
    tokens_per_second: float = field(compare=False)
    steps: list[tuple[int, float, float]] = field(compare=False)


@dataclass(frozen=True, eq=False)
class Candidate:
    number: int
    predictions: Predictions
    score: float
    tokens_per_second: float
    shared_keys: str
    """Equal for trials that one recipe can hold."""


Weights = dict[Candidate, float]


class Selector:
    """It selects among candidates that have all tagged `gold`."""

    def __init__(
        self, gold: Sequence[Sentence], metric: Callable[[Scores], float], min_speed: float | None = None
    ) -> None:
        self._gold, self._metric, self._min_speed = gold, metric, min_speed or 0.0
        self._lengths, self._folds = np.array(list(map(len, gold))), fold_numbers(gold, _FOLDS)
        self._every = np.ones(len(gold), bool)
        self._allowed: dict[Labels, np.ndarray] = {}
        self._single_scores: dict[tuple[int, int], float] = {}

    def select(self, candidates: Sequence[Candidate]) -> Selection:
        """Return the ensemble if it beats the best single trial under cross-validation, or else that trial."""
        ranked = self._fast_enough(candidates)
        best, weights = ranked[0], self.greedy(ranked, self._every)
        by_ensemble, by_single = self._cross_validate(ranked)
        members = list(weights.items())
        steps = [
            (member.number, self.score_of(dict(members[:count])), speed_of(dict(members[:count])))
            for count, (member, _) in enumerate(members, 1)
        ]
        if by_ensemble <= by_single or len(weights) == 1:
            weights = {best: 1.0}
        shares = {member.number: share for member, share in weights.items()}
        return Selection(shares, self.score_of(weights), by_ensemble, by_single, speed_of(weights), steps)

    def loss(self, candidates: Sequence[Candidate]) -> float:
        """Return the loss of the ensemble that these candidates give."""
        weights = self.greedy(self._fast_enough(candidates), self._every)
        shares = np.array(list(weights.values()))
        return float(shares @ self._error_products(list(weights), self._every) @ shares)

    def greedy(self, ranked: Sequence[Candidate], is_used: np.ndarray) -> Weights:
        """Add, again and again, the trial that most lowers the squared error of the vote on the sentences in use.

        A few hundred entities are too few to select by F1, which one entity moves by more than most trials do.
        """
        alike = [candidate for candidate in ranked if candidate.shared_keys == ranked[0].shared_keys]
        products = self._error_products(alike, is_used)
        seconds = np.array([1 / candidate.tokens_per_second for candidate in alike])
        allowed = max(1 / self._min_speed, seconds.min()) if self._min_speed else math.inf
        counts, order = np.zeros(len(alike)), []
        for _ in range(_ROUNDS):
            is_affordable = (counts > 0) | (seconds + seconds[counts > 0].sum() <= allowed)
            order.append(np.where(is_affordable, 2 * products @ counts + products.diagonal(), np.inf).argmin())
            counts[order[-1]] += 1
        return {alike[index]: float(counts[index] / _ROUNDS) for index in order}

    def score_of(self, weights: Weights) -> float:
        return self._score(next(iter(weights)), self._path(weights), self._every)

    def _fast_enough(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return those within the limit on speed, from the best, or else the fastest one."""
        fast = [candidate for candidate in candidates if candidate.tokens_per_second >= self._min_speed]
        fastest = max(candidates, key=lambda candidate: candidate.tokens_per_second)
        return sorted(fast or [fastest], key=lambda candidate: (-candidate.score, candidate.number))

    def _error_products(self, candidates: Sequence[Candidate], is_used: np.ndarray) -> np.ndarray:
        """Return the inner products of the candidates' errors, over the words whose label is certain."""
        if (labels := candidates[0].predictions.labels) not in self._allowed:
            self._allowed[labels] = labels.allowed_among_known(self._gold)
        allowed = self._allowed[labels]
        rows = np.repeat(is_used, self._lengths) & (allowed.sum(axis=1) == 1)
        errors = np.array([(c.predictions.probabilities[rows] - allowed[rows]).ravel() for c in candidates])
        products: np.ndarray = (errors @ errors.T).astype(np.float64)
        return products

    def _cross_validate(self, ranked: Sequence[Candidate]) -> tuple[float, float]:
        by_ensemble, by_single = ranked[0].predictions.path.copy(), ranked[0].predictions.path.copy()
        rivals = [candidate for candidate in ranked if candidate.predictions.labels == ranked[0].predictions.labels]
        for fold in set(self._folds) if self._folds.any() else ():
            rows = np.repeat(self._folds == fold, self._lengths)
            single = max(rivals[:_RIVALS], key=lambda candidate: self._single_score(candidate, fold))
            by_single[rows] = single.predictions.path[rows]
            by_ensemble[rows] = self._path(self.greedy(ranked, self._folds != fold))[rows]
        return self._score(ranked[0], by_ensemble, self._every), self._score(ranked[0], by_single, self._every)

    def _single_score(self, candidate: Candidate, left_out: int) -> float:
        if (key := (candidate.number, left_out)) not in self._single_scores:
            self._single_scores[key] = self._score(candidate, candidate.predictions.path, self._folds != left_out)
        return self._single_scores[key]

    def _path(self, weights: Weights) -> np.ndarray:
        """Return the labels that the model of these trials gives."""
        first = next(iter(weights)).predictions
        if len(weights) == 1:
            return first.path
        scores = np.log(sum(share * member.predictions.probabilities for member, share in weights.items()) + _TINY)
        scores[:, 0] += outside_bias_of(weights)
        return viterbi(scores, self._lengths, Chain.of(np.zeros((len(first.labels),) * 2)).constrained())

    def _score(self, of: Candidate, path: np.ndarray, is_used: np.ndarray) -> float:
        gold = list(compress(self._gold, is_used))
        return self._metric(score(gold, of.predictions.labels.tagged(gold, path[np.repeat(is_used, self._lengths)])))


def speed_of(weights: Weights) -> float:
    return round(1 / sum(1 / member.tokens_per_second for member in weights))


def outside_bias_of(weights: Weights) -> float:
    """Return the mean of the trials' own biases on `O`."""
    biases = [member.predictions.outside_bias for member in weights]
    return round(float(np.average(biases, weights=list(weights.values()))), 3)
