"""Grouping sentences into batches, and the index arithmetic of packed arrays."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from csw_ner.progress import track

Batch = dict[str, np.ndarray]


class Features(Protocol):
    """A network's inputs for some sentences."""

    @property
    def lengths(self) -> np.ndarray:
        """The words in each sentence."""

    @property
    def sizes(self) -> np.ndarray:
        """What each sentence costs, in the unit of `batch_size`."""

    def batch(self, sentences: np.ndarray) -> Batch:
        """Return the arrays for the sentences with these numbers, in this order."""


def plan_batches(sizes: np.ndarray, budget: int, rng: np.random.Generator | None = None) -> list[np.ndarray]:
    """Return batches of about `budget`: at random for training, or else of like lengths."""
    order = np.argsort(sizes, kind="stable") if rng is None else rng.permutation(len(sizes))
    ends = np.cumsum(sizes[order])
    count = max(1, round(int(sizes.sum()) / budget))
    cuts = np.searchsorted(ends, np.linspace(0, sizes.sum(), count + 1)[1:-1], side="right")
    return [batch for batch in np.split(order, cuts) if len(batch)]


def map_words(
    run: Callable[[Batch], Batch], features: Features, budget: int, threads: int = 1, description: str | None = None
) -> Batch:
    """Run over all sentences in batches, and put the rows of each per-word output back in order."""
    starts = starts_of(features.lengths)
    outputs: Batch = {}
    plan = plan_batches(features.sizes, budget)

    def run_on(sentences: np.ndarray) -> Batch:
        return run(features.batch(sentences))

    with ThreadPoolExecutor(threads) as pool:
        results = pool.map(run_on, plan) if min(threads, len(plan)) > 1 else map(run_on, plan)
        for sentences, result in zip(track(plan, description), results):
            rows = ranges(starts[sentences], features.lengths[sentences])
            for name, values in result.items():
                if name not in outputs:
                    outputs[name] = np.empty((features.lengths.sum(), *values.shape[1:]), values.dtype)
                outputs[name][rows] = values
    return outputs


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `arange(start, start + length)` for each pair, end to end."""
    return (np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum())).astype(np.int32)


def grid_of(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row in each cell of a padded rectangle (−1 in padding), and the cell of each packed row."""
    real = np.arange(lengths.max()) < lengths[:, None]
    grid = np.full(real.shape, -1, np.int32)
    grid[real] = np.arange(lengths.sum())
    return grid, np.flatnonzero(real).astype(np.int32)


def flatten(lists: Iterable[Iterable[int]]) -> np.ndarray:
    return np.array([value for values in lists for value in values], np.int32)


def number_distinct(words: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return each different word once, and every word's place in that list."""
    places = {word: place for place, word in enumerate(dict.fromkeys(words))}
    return list(places), np.fromiter(map(places.__getitem__, words), np.int32, len(words))
