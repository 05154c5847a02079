"""Linear-chain decoding in numpy, for crfsuite's CRF and the Keras one alike.

Emissions are flat: a row for each word of each sentence in turn, with `lengths` to tell the sentences apart.
All sentences advance together, one position at a time, so nothing is padded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Lengths = Sequence[int] | np.ndarray


class RowSpan(NamedTuple):
    """An entity: its first row, the row after its last, and the place of its `B-` label in `Labels`."""

    start: int
    end: int
    begin: int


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
    def in_weights(cls, arrays: Mapping[str, np.ndarray], labels: int) -> "Chain":
        """Return the chain of a network's layer named `crf`. A network with none scores all transitions alike."""
        if "crf/transitions" not in arrays:
            return cls.of(np.zeros((labels, labels)))
        return cls(*(np.asarray(arrays[f"crf/{name}"]) for name in ("transitions", "start", "end")))

    @classmethod
    def weighted(cls, chains: Sequence["Chain"], weights: np.ndarray) -> "Chain":
        parts = zip(*((chain.transitions, chain.start, chain.end) for chain in chains))
        return cls(*(np.tensordot(weights, np.array(part), 1) for part in parts))

    def constrained(self) -> "Chain":
        """Return the same chain over `Labels`, where `I-X` can only follow `B-X` or `I-X`."""
        label = np.arange(len(self.start))
        is_inside = (label > 0) & (label % 2 == 0)
        entity_type = (label + 1) // 2
        allowed = ~is_inside | (entity_type[:, None] == entity_type)
        return Chain(np.where(allowed, self.transitions, -np.inf), np.where(is_inside, -np.inf, self.start), self.end)


def viterbi(emissions: np.ndarray, lengths: Lengths, chain: Chain) -> np.ndarray:
    """Return the label of each word on its sentence's best path."""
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


def path_spans(path: np.ndarray) -> list[RowSpan]:
    """Return the entities on a path that a constrained chain allows."""
    not_inside = np.append(np.flatnonzero((path == 0) | (path % 2 == 1)), len(path))
    opens = path[not_inside[:-1]] > 0
    starts, ends = not_inside[:-1][opens], not_inside[1:][opens]
    return list(map(RowSpan, starts.tolist(), ends.tolist(), path[starts].tolist()))


def span_probabilities(
    emissions: np.ndarray, lengths: Lengths, chain: Chain, spans: Sequence[tuple[int, int, int]]
) -> list[float]:
    """Return the marginal probability of each `RowSpan`: that exactly those words are one entity of that type."""
    if not spans:
        return []
    starts, ends, begins = np.array(spans).T
    # Most sentences have no entity, and are left out.
    sentence_of = np.repeat(np.arange(len(lengths)), lengths)
    is_wanted = np.isin(np.arange(len(lengths)), sentence_of[starts])
    sizes, rows = np.asarray(lengths)[is_wanted], np.flatnonzero(is_wanted[sentence_of])
    starts, lasts = np.searchsorted(rows, np.array([starts, ends - 1]))
    scores, forward, backward = _forward_backward(emissions[rows], sizes, chain)

    score, labels, insides = forward[starts, begins], begins.copy(), begins + 1
    for step in range(1, int((lasts - starts).max()) + 1):
        going = starts + step <= lasts
        score[going] += chain.transitions[labels[going], insides[going]] + scores[starts[going] + step, insides[going]]
        labels[going] = insides[going]
    followed = ~np.isin(lasts, np.cumsum(sizes) - 1)
    onward = chain.transitions[labels[followed]] + scores[lasts[followed] + 1] + backward[lasts[followed] + 1]
    onward[np.arange(len(onward)), insides[followed]] = -np.inf  # the entity must end here
    score[followed] += np.logaddexp.reduce(onward, axis=1)
    total = np.logaddexp.reduce(forward[starts] + backward[starts], axis=1)
    probabilities: list[float] = np.minimum(1.0, np.exp(score - total)).tolist()
    return probabilities


def word_probabilities(emissions: np.ndarray, lengths: Lengths, chain: Chain) -> np.ndarray:
    """Return the marginal probability of each label at each word."""
    _, forward, backward = _forward_backward(emissions, lengths, chain)
    through = forward + backward
    probabilities: np.ndarray = np.exp(through - np.logaddexp.reduce(through, axis=1, keepdims=True))
    return probabilities


def log_likelihoods(emissions: np.ndarray, lengths: Lengths, chain: Chain, allowed: np.ndarray) -> np.ndarray:
    """Return each sentence's log-likelihood, summed over the paths that keep to each word's `allowed` labels."""
    _, last = _rows_by_position(lengths)
    kept, every = (
        np.logaddexp.reduce(_forward_backward(scores, lengths, chain)[1][last], axis=1)
        for scores in (np.where(allowed, emissions, -np.inf), emissions)
    )
    differences: np.ndarray = kept - every
    return differences


def log_likelihood(emissions: np.ndarray, lengths: Lengths, chain: Chain, allowed: np.ndarray) -> float:
    return float(log_likelihoods(emissions, lengths, chain, allowed).sum())


def _forward_backward(
    emissions: np.ndarray, lengths: Lengths, chain: Chain
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the emissions with start and end scores, and the log sums over the paths up to and after each label."""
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


def _rows_by_position(lengths: Lengths) -> tuple[list[np.ndarray], np.ndarray]:
    """Return, for each position, the rows of the words that stand there; and the row of each sentence's last word."""
    sizes = np.asarray(lengths, np.int64)
    sizes = sizes[sizes > 0]
    ends = np.cumsum(sizes)
    first = ends - sizes
    return [first[sizes > position] + position for position in range(sizes.max(initial=0))], ends - 1


def _log_matmul(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Return log(exp(scores) @ exp(transitions)), without overflow."""
    peak = scores.max(axis=1, keepdims=True)
    return np.log(np.maximum(np.exp(scores - peak) @ np.exp(transitions), np.finfo(float).tiny)) + peak
