"""The sparse features of a classic CRF tagger, hashed with numpy so that no Python code runs for each feature.

A word is known by its spelling, its shape and its character n-grams, and by those of its neighbours. Each feature is
hashed into a table of fixed size, so a trained CRF holds no list of words.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from csw_ner.crf.crfsuite import CrfWeights, fit_crf
from csw_ner.section import Section

_MULTIPLIER, _MIXER = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_MOST_CHARACTERS = 40
_BEFORE_A_WORD, _AFTER_A_WORD = "\x02", "\x03"


class CrfKeys(Section):
    """The keys of a feature CRF. docs/recipes.md explains them."""

    c1: NonNegativeFloat = 0.1
    c2: NonNegativeFloat = 0.1
    iterations: PositiveInt = 60
    shortest_ngram: Annotated[int, Field(ge=1, le=8)] = 2
    longest_ngram: Annotated[int, Field(ge=1, le=8)] = 5
    window: Annotated[int, Field(ge=0, le=4)] = 2


class Features(NamedTuple):
    """The 64-bit hashes of every word's features, word after word, and how many each word has."""

    hashes: np.ndarray
    counts: np.ndarray

    @classmethod
    def one_each(cls, hashes: np.ndarray) -> "Features":
        return cls(hashes, np.ones(len(hashes), np.int64))

    @classmethod
    def where(cls, matrix: np.ndarray, name: int) -> "Features":
        """Make a feature of each true cell of a matrix with a row for each word."""
        return cls(_combined(np.nonzero(matrix)[1].astype(np.uint64), name), np.count_nonzero(matrix, axis=1))

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        counts = np.sum([part.counts for part in parts], axis=0)
        hashes, free = np.empty(counts.sum(), np.uint64), np.cumsum(counts) - counts
        for part in parts:
            hashes[_ranges(free, part.counts)] = part.hashes
            free = free + part.counts
        return cls(hashes, counts)

    def take(self, rows: np.ndarray) -> "Features":
        """Return the features of these rows. Row -1 has none."""
        counts = np.where(rows < 0, 0, self.counts[rows])
        return Features(self.hashes[_ranges((np.cumsum(self.counts) - self.counts)[rows], counts)], counts)

    def named(self, name: int) -> "Features":
        """Return the same features under other hashes, as a neighbour's are."""
        return Features(_combined(self.hashes, name), self.counts)

    def rows_in_table(self, size: int) -> np.ndarray:
        return (((self.hashes * _MIXER) >> np.uint64(32)) % np.uint64(size)).astype(np.int32)


def word_features(words: Sequence[str], ids: np.ndarray, lengths: np.ndarray, keys: CrfKeys) -> Features:
    """Return the features of sentences of these `lengths`, whose words are `ids` into the distinct `words`."""
    lowered = [word.lower() for word in words]
    lower, shape = _hash_strings(lowered), _hash_strings(list(map(_shape, words)))
    plain = list(map(_plain_spelling, lowered))
    ngrams = _ngrams(plain, keys.shortest_ngram, keys.longest_ngram)
    in_context = [lower, shape, _hash_strings([word[-3:] for word in plain])]
    spellings = [*in_context, _hash_strings(words), _hash_strings(plain), np.zeros(len(words), np.uint64)]

    def of_words(columns: Sequence[np.ndarray], *more: Features) -> Features:
        return Features.joined([*(Features.one_each(c).named(number) for number, c in enumerate(columns)), *more])

    parts = [of_words(spellings, ngrams).take(ids)]
    near, far = of_words(in_context), of_words(in_context[:2])
    for distance in range(1, keys.window + 1):
        for offset in (-distance, distance):
            parts.append((near if distance == 1 else far).named(offset).take(neighbours(ids, lengths, offset)))
    if keys.window:
        # The extra entry stands for the edge of the sentence.
        shapes = np.append(shape, np.uint64(1))
        before, after = (shapes[neighbours(ids, lengths, offset)] for offset in (-1, 1))
        pairs = [_combined(before, shape[ids]), _combined(shape[ids], after)]
        parts += [Features.one_each(pair).named(100 + number) for number, pair in enumerate(pairs)]
    return Features.joined(parts)


def neighbours(values: np.ndarray, lengths: np.ndarray, offset: int) -> np.ndarray:
    """Return the value of the word `offset` places from each word, or -1 beyond its sentence."""
    positions = _ranges(np.full(len(lengths), offset), lengths)
    is_inside = (positions >= 0) & (positions < np.repeat(lengths, lengths))
    return np.where(is_inside, np.roll(values, -offset), -1)


def table_size(features: Features) -> int:
    """Return about twice as many rows as there are features, so that a row says little about which feature it has."""
    return 2 * len(np.unique(features.hashes)) + 1


def fit_to_features(
    features: Features, targets: np.ndarray, lengths: np.ndarray, shape: tuple[int, int], keys: CrfKeys
) -> CrfWeights:
    """Train a CRF whose `state` has this `shape`: the rows of the hash table, by the labels."""
    names = np.array(list(map(str, range(shape[0]))), object)[features.rows_in_table(shape[0])]
    edges, gold = np.append(0, np.cumsum(features.counts)).tolist(), targets.tolist()

    def examples() -> Iterable[tuple[list[list[str]], list[int]]]:
        for end, length in zip(np.cumsum(lengths).tolist(), lengths.tolist()):
            words = range(end - length, end)
            yield [names[edges[word] : edges[word + 1]].tolist() for word in words], gold[end - length : end]

    return fit_crf(examples(), shape, c1=keys.c1, c2=keys.c2, iterations=keys.iterations)


def _ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    ranges: np.ndarray = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return ranges


def _combined(hashes: np.ndarray, other: np.ndarray | int) -> np.ndarray:
    mixed = (hashes + (np.uint64(other % 2**64) if isinstance(other, int) else other * _MULTIPLIER)) * _MIXER
    combined: np.ndarray = mixed ^ (mixed >> np.uint64(29))
    return combined


def _code_points(strings: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the characters of the strings end to end, with a mark at each end of each, and the strings' sizes."""
    framed = [f"{_BEFORE_A_WORD}{string[:_MOST_CHARACTERS]}{_AFTER_A_WORD}" for string in strings]
    points = np.frombuffer("".join(framed).encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    return points, np.fromiter(map(len, framed), np.int64, len(framed))


def _hash_strings(strings: Sequence[str]) -> np.ndarray:
    points, sizes = _code_points(strings)
    positions = _ranges(np.zeros_like(sizes), sizes).astype(np.uint64)
    return np.add.reduceat(_combined(_combined(points, 0), positions), np.cumsum(sizes) - sizes)


def _ngrams(words: Sequence[str], shortest: int, longest: int) -> Features:
    points, sizes = _code_points(words)
    room = np.repeat(np.cumsum(sizes), sizes) - np.arange(len(points))
    hashes, parts = np.zeros_like(points), [Features(points[:0], np.zeros_like(sizes))]
    for size in range(1, longest + 1):
        hashes = _combined(hashes, np.roll(points, 1 - size))
        if size >= shortest:
            parts.append(Features(hashes[room >= size], np.maximum(sizes - size + 1, 0)))
    return Features.joined(parts)


@lru_cache(maxsize=100_000)
def _shape(word: str) -> str:
    """Return the word's runs of capitals, small letters and digits, as `Xx-d` is for `Covid-19`."""
    classes = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return "".join(name for name, _ in groupby(classes))[:6]


def _plain_spelling(lowered: str) -> str:
    """Drop the accents of Latin letters, which informal text puts on or leaves off at will."""
    if lowered.isascii():
        return lowered
    return "".join(c for c in unicodedata.normalize("NFD", lowered) if not "\u0300" <= c <= "\u036f")
