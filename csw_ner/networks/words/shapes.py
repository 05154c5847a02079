"""What a word's letter case says, and how far to believe it."""

import math
from collections.abc import Sequence

import numpy as np

from csw_ner.features.batching import starts_of
from csw_ner.vectors.table import Vectors

SHAPE_WIDTH = 12


def word_shapes(words: Sequence[str], ids: np.ndarray, lengths: np.ndarray, vectors: Vectors | None) -> np.ndarray:
    """A row for each of `ids`, which point into the distinct `words` and run through sentences of these `lengths`."""
    rows = {} if vectors is None else vectors.row_of
    own = np.array([_shape(word, rows) for word in words], np.float32)[ids]
    # In a tweet that is all in title case or in capitals, a capital tells nothing.
    shares = np.add.reduceat(own[:, :2], starts_of(lengths)) / lengths[:, None]
    return np.hstack([own, np.repeat(shares, lengths, axis=0)], dtype=np.float32)


def _shape(word: str, rows: dict[str, int]) -> tuple[float, ...]:
    lower, is_upper = word.lower(), word.isupper()
    # Rows go from common to rare, so a name's title-case form comes before its lower-case one.
    as_word, as_name = _commonness(rows.get(lower)), _commonness(rows.get(word.title()))
    return (
        word[:1].isupper(),
        is_upper,
        word.islower(),
        not is_upper and word[1:] != lower[1:],
        word.isalpha(),
        word[:1].isdigit(),
        word[:1] in ("@", "#"),
        as_word,
        as_name,
        as_name > as_word,
    )


def _commonness(row: int | None) -> float:
    return 0.0 if row is None else 2 - math.log10(row + 1) / 4
