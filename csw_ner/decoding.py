"""Linear-chain decoding in numpy, for crfsuite's CRF and the Keras one alike.

Emissions are flat: a row for each word of each sentence in turn, with `lengths` to tell the sentences apart.
All sentences advance together, one position at a time, so nothing is padded.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chain:
    """Scores for going from one label (row) to the next (column), and for the first and last label."""

    transitions: np.ndarray
    start: np.ndarray
    end: np.ndarray

    @classmethod
    def of(cls, transitions: np.ndarray) -> "Chain":
        return cls(transitions, np.zeros(len(transitions)), np.zeros(len(transitions)))

    @classmethod
    def weighted(cls, chains: Sequence["Chain"], weights: np.ndarray) -> "Chain":
        parts = zip(*((chain.transitions, chain.start, chain.end) for chain in chains))
        return cls(*(np.tensordot(weights, np.array(part), 1) for part in parts))

    def constrained(self) -> "Chain":
        """The same chain over `bio_labels`, where `I-X` can only follow `B-X` or `I-X`."""
        label = np.arange(len(self.start))
        is_inside = (label > 0) & (label % 2 == 0)
        entity_type = (label + 1) // 2
        allowed = ~is_inside | (entity_type[:, None] == entity_type)
        return Chain(np.where(allowed, self.transitions, -np.inf), np.where(is_inside, -np.inf, self.start), self.end)


def viterbi(emissions: np.ndarray, lengths: Sequence[int], chain: Chain) -> np.ndarray:
    """The label of each word on its sentence's best path."""
    steps, last = _rows_by_position(lengths)
    best = emissions.astype(np.float64)
    path = np.zeros(len(emissions), np.int64)
    if not steps:
        return path
    best[steps[0]] += chain.start
    best[last] += chain.end
    for rows in steps[1:]:
        previous = np.ascontiguousarray(best[rows - 1].T)
        reached = previous[0] + chain.transitions[0][:, None]
        for scores, transitions in zip(previous[1:], chain.transitions[1:]):
            np.maximum(reached, scores + transitions[:, None], out=reached)
        best[rows] += reached.T
    path[last] = best[last].argmax(axis=1)
    for rows in reversed(steps[1:]):
        path[rows - 1] = (best[rows - 1] + chain.transitions.T[path[rows]]).argmax(axis=1)
    return path


def span_probabilities(
    emissions: np.ndarray, lengths: Sequence[int], chain: Chain, spans: Sequence[tuple[int, int, int]]
) -> list[float]:
    """The marginal probability of each entity: that exactly those words are one entity of that type.

    A span is its first row, the row after its last, and the place of its `B-` label in `bio_labels`.
    """
    if not spans:
        return []
    scores, forward, backward = _forward_backward(emissions, lengths, chain)
    ends_sentence = set((np.cumsum(lengths) - 1).tolist())
    probabilities = []
    for start, end, begin in spans:
        label, inside = begin, begin + 1
        score = forward[start, begin]
        for word in range(start + 1, end):
            score += chain.transitions[label, inside] + scores[word, inside]
            label = inside
        if end - 1 not in ends_sentence:
            onward = chain.transitions[label] + scores[end] + backward[end]
            score += np.logaddexp.reduce(np.delete(onward, inside))
        total = np.logaddexp.reduce(forward[start] + backward[start])
        probabilities.append(min(1.0, float(np.exp(score - total))))
    return probabilities


def word_probabilities(emissions: np.ndarray, lengths: Sequence[int], chain: Chain) -> np.ndarray:
    """The marginal probability of each label at each word."""
    _, forward, backward = _forward_backward(emissions, lengths, chain)
    through = forward + backward
    probabilities: np.ndarray = np.exp(through - np.logaddexp.reduce(through, axis=1, keepdims=True))
    return probabilities


def log_likelihood(emissions: np.ndarray, lengths: Sequence[int], chain: Chain, labels: np.ndarray) -> float:
    """Of these labels, summed over the sentences."""
    scores, forward, _ = _forward_backward(emissions, lengths, chain)
    steps, last = _rows_by_position(lengths)
    path = scores[np.arange(len(labels)), labels].sum()
    path += sum(chain.transitions[labels[rows - 1], labels[rows]].sum() for rows in steps[1:])
    return float(path - np.logaddexp.reduce(forward[last], axis=1).sum())


def _forward_backward(
    emissions: np.ndarray, lengths: Sequence[int], chain: Chain
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Emissions with the start and end scores added, and the log sums over all paths up to and after each label."""
    steps, last = _rows_by_position(lengths)
    scores = emissions.astype(np.float64)
    scores[steps[0]] += chain.start
    scores[last] += chain.end
    forward, backward = scores.copy(), np.zeros_like(scores)
    for rows in steps[1:]:
        forward[rows] += _log_matmul(forward[rows - 1], chain.transitions)
    for rows in reversed(steps[1:]):
        backward[rows - 1] = _log_matmul(backward[rows] + scores[rows], chain.transitions.T)
    return scores, forward, backward


def _rows_by_position(lengths: Sequence[int]) -> tuple[list[np.ndarray], np.ndarray]:
    """For each position, the rows of the words that stand there; and the row of each sentence's last word."""
    sizes = np.asarray(lengths, np.int64)
    sizes = sizes[sizes > 0]
    ends = np.cumsum(sizes)
    first = ends - sizes
    return [first[sizes > position] + position for position in range(sizes.max(initial=0))], ends - 1


def _log_matmul(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """log(exp(scores) @ exp(transitions)), without overflow."""
    peak = scores.max(axis=1, keepdims=True)
    return np.log(np.maximum(np.exp(scores - peak) @ np.exp(transitions), np.finfo(float).tiny)) + peak
