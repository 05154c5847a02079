"""Greedy ensemble selection (Caruana et al. 2004), cross-validated against taking the best single trial."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.splits import fold_numbers
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.search.trained import Predictions
from csw_ner.training.combining import best_bias

_ROUNDS = 20
# The first rounds go to the few best trials, if they are nearly as good as the best. That guards against overfitting.
_LEADERS, _ROUNDS_OF_A_LEADER, _SHARE_OF_THE_BEST = 3, 3, 0.9
_FOLDS = 5
_RIVALS = 5
"""How many of the best trials could be leaders on a part of the scored data."""
_BIAS_CHANGES = [step / 2 for step in range(-5, 3)]
"""Mostly below 0, since a vote drops the entities on which its members disagree."""
_TINY = 1e-30
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Selection:
    """The trials that make up a search's model. Scores are in the search's metric.

    Attributes:
        weights: The share of the vote of each chosen trial, by number. It has one trial if no ensemble beat that.
        outside_bias: The model's bias on `O`.
        score: Of the model, on all the scored data. That data chose it, so this is biased upwards.
        cross_validated: The score of an ensemble when each fifth is tagged by what the other four fifths select.
        single_cross_validated: The same, when they select the best single trial.
        tokens_per_second: How fast the model tags, as estimated from its trials.
        steps: The ensemble as it grows: the number of the trial that joins, the score, and the speed.

    Example:
        search.selection.weights, search.selection.cross_validated
    """

    weights: dict[int, float]
    outside_bias: float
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
    """It selects among candidates that have all tagged `gold`. `is_used` marks the sentences that may choose."""

    def __init__(
        self, gold: Sequence[Sentence], metric: Callable[[Scores], float], min_speed: float | None = None
    ) -> None:
        self._gold, self._metric, self._min_speed = gold, metric, min_speed or 0.0
        self._lengths, self._folds = np.array(list(map(len, gold))), fold_numbers(gold, _FOLDS)
        self._every = np.ones(len(gold), bool)
        self._allowed: dict[Labels, np.ndarray] = {}
        self._single_scores: dict[tuple[int, bytes], float] = {}

    def select(self, candidates: Sequence[Candidate]) -> Selection:
        """Return the ensemble if it beats the best single trial under cross-validation, or else that trial."""
        ranked = self._fast_enough(candidates)
        weights = self.greedy(ranked, self._every)
        bias, (by_ensemble, by_single) = self.bias_for(weights, self._every), self._cross_validate(ranked)
        growing = (dict(list(weights.items())[:count]) for count in range(1, len(weights) + 1))
        steps = [(list(own)[-1].number, self.score_of(own, bias, self._every), _speed_of(own)) for own in growing]
        if by_ensemble <= by_single or len(weights) == 1:
            weights, bias = {ranked[0]: 1.0}, ranked[0].predictions.outside_bias
        shares, on_all = {c.number: share for c, share in weights.items()}, self.score_of(weights, bias, self._every)
        return Selection(shares, bias, on_all, by_ensemble, by_single, _speed_of(weights), steps)

    def loss(self, candidates: Sequence[Candidate]) -> float:
        """Return the log loss of the ensemble that these candidates give."""
        weights = self.greedy(self._fast_enough(candidates), self._every)
        return float(_log_loss(np.array(list(weights.values())) @ self._gold_probabilities(weights, self._every)))

    def greedy(self, ranked: Sequence[Candidate], is_used: np.ndarray) -> Weights:
        """Add, again and again, the trial that most lowers the vote's log loss.

        A few hundred entities are too few to select by F1, which one entity moves by more than most trials do.
        """
        alike = [candidate for candidate in ranked if candidate.shared_keys == ranked[0].shared_keys]
        right, seconds = self._gold_probabilities(alike, is_used), np.array([1 / c.tokens_per_second for c in alike])
        allowed = max(1 / self._min_speed, seconds.min()) if self._min_speed else math.inf
        order: list[int] = []

        def is_affordable() -> np.ndarray:
            is_chosen = np.isin(np.arange(len(alike)), order)
            return np.asarray(is_chosen | (seconds + seconds[is_chosen].sum() <= allowed))

        leaders = self.leaders(alike, is_used)
        for leader, own_score in list(leaders.items())[:_LEADERS]:
            if own_score >= _SHARE_OF_THE_BEST * max(leaders.values()) and is_affordable()[alike.index(leader)]:
                order += [alike.index(leader)] * _ROUNDS_OF_A_LEADER
        while len(order) < _ROUNDS:
            losses = _log_loss((right[order].sum(axis=0) + right) / (len(order) + 1))
            order.append(int(np.where(is_affordable(), losses, np.inf).argmin()))
        return {alike[index]: order.count(index) / len(order) for index in order}

    def leaders(self, ranked: Sequence[Candidate], is_used: np.ndarray) -> dict[Candidate, float]:
        """Return the best few trials with their own scores, from the best."""
        scores = {}
        for candidate in ranked[:_RIVALS]:
            if (key := (candidate.number, is_used.tobytes())) not in self._single_scores:
                self._single_scores[key] = self.score_of({candidate: 1.0}, 0.0, is_used)
            scores[candidate] = self._single_scores[key]
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))

    def bias_for(self, weights: Weights, is_used: np.ndarray) -> float:
        """Choose a vote's bias on `O`, near the mean of its trials' own."""
        own = round(sum(share * member.predictions.outside_bias for member, share in weights.items()), 3)
        if len(weights) == 1:
            return own
        return own + best_bias(lambda change: self.score_of(weights, own + change, is_used), _BIAS_CHANGES)

    def score_of(self, weights: Weights, bias: float, is_used: np.ndarray) -> float:
        return self._score(next(iter(weights)), self._path(weights, bias, is_used), is_used)

    def _fast_enough(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return those within the limit on speed, from the best, or else the fastest one."""
        fast = [candidate for candidate in candidates if candidate.tokens_per_second >= self._min_speed]
        fastest = max(candidates, key=lambda candidate: candidate.tokens_per_second)
        return sorted(fast or [fastest], key=lambda candidate: (-candidate.score, candidate.number))

    def _gold_probabilities(self, candidates: Iterable[Candidate], is_used: np.ndarray) -> np.ndarray:
        """Return, for each candidate and word, the probability of the labels that would be right."""
        found, rows = [], np.repeat(is_used, self._lengths)
        for own in (candidate.predictions for candidate in candidates):
            if own.labels not in self._allowed:
                self._allowed[own.labels] = own.labels.allowed_among_known(self._gold).astype(np.float32)
            found.append(np.einsum("wl,wl->w", own.probabilities, self._allowed[own.labels])[rows])
        return np.array(found)

    def _cross_validate(self, ranked: Sequence[Candidate]) -> tuple[float, float]:
        by_ensemble, by_single = ranked[0].predictions.path.copy(), ranked[0].predictions.path.copy()
        rivals = [candidate for candidate in ranked if candidate.predictions.labels == ranked[0].predictions.labels]
        for is_held_out in (self._folds == fold for fold in set(self._folds) if self._folds.any()):
            rows, weights = np.repeat(is_held_out, self._lengths), self.greedy(ranked, ~is_held_out)
            by_single[rows] = next(iter(self.leaders(rivals, ~is_held_out))).predictions.path[rows]
            by_ensemble[rows] = self._path(weights, self.bias_for(weights, ~is_held_out), is_held_out)
        return self._score(ranked[0], by_ensemble, self._every), self._score(ranked[0], by_single, self._every)

    def _path(self, weights: Weights, bias: float, is_used: np.ndarray) -> np.ndarray:
        """Return the labels that the model of these trials gives. One trial alone keeps its own decoder."""
        first, rows = next(iter(weights)).predictions, np.repeat(is_used, self._lengths)
        if len(weights) == 1:
            return np.asarray(first.path[rows])
        scores = np.log(sum(share * c.predictions.probabilities[rows] for c, share in weights.items()) + _TINY)
        scores[:, 0] += bias
        return viterbi(scores, self._lengths[is_used], Chain.of(np.zeros((len(first.labels),) * 2)).constrained())

    def _score(self, of: Candidate, path: np.ndarray, is_used: np.ndarray) -> float:
        gold = list(compress(self._gold, is_used))
        return self._metric(score(gold, of.predictions.labels.tagged(gold, path)))


def _log_loss(gold_probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log(gold_probabilities + _LEAST_PROBABILITY).mean(axis=-1, dtype=np.float64))


def _speed_of(weights: Weights) -> float:
    return round(1 / sum(1 / member.tokens_per_second for member in weights))
