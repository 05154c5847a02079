"""Bringing two tables into one space: Raunak's (2017) reduction, and Smith et al.'s (2017) rotation by SVD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath, read_lines
from csw_ner.resources.vectors.table import Vectors, unit_length

Winner = Literal["source", "target", "commoner"]

_MOST_IDENTICAL_PAIRS = 20_000
_MOST_HELD_OUT = 1_000


@dataclass(frozen=True)
class Alignment:
    vectors: Vectors
    """Both vocabularies in the target's space."""
    pairs: int
    held_out: int
    precision_at_1: float
    """How often a held-out source word's nearest target row is its partner's."""


def align_vectors(
    source: Vectors,
    target: Vectors,
    *,
    dictionary: Sequence[tuple[str, str]] | None = None,
    shared: Winner = "target",
    seed: int = 0,
) -> Alignment:
    """Rotate one table into the space of another, and join the two.

    Args:
        source: The table to rotate.
        target: The table whose space is kept. It must be as wide.
        dictionary: Pairs of a source word and a target word. By default, the words that are spelled alike in both.
        shared: Whose vector a word that both know keeps. `commoner` is the table in which it ranks higher.
        seed: Of the choice of pairs to hold out.

    Returns:
        The joined `vectors`, with the `precision_at_1` of the held-out pairs.

    Example:
        csw_ner.align_vectors(spanish, english).vectors.save("table")
    """
    from scipy.linalg import orthogonal_procrustes

    if source.width != target.width:
        raise InputError(
            f"The tables are {source.width} and {target.width} wide. Narrow the wider with: csw-ner vectors reduce"
        )
    source, target = _centred(source), _centred(target)
    pairs = _known_pairs(source, target, dictionary or _identical_words(source, target))
    # Held out by source row, so that a word with two translations is not on both sides.
    sources = np.random.default_rng(seed).permutation(np.unique(pairs[:, 0]))
    if len(sources) < 10:
        raise InputError(f"Only {len(sources)} word pairs are in both tables. Give more with --dictionary.")
    held_out = sources[: min(len(sources) // 10, _MOST_HELD_OUT)]
    fitted = pairs[~np.isin(pairs[:, 0], held_out)]
    rotation, _ = orthogonal_procrustes(
        unit_length(source.matrix[fitted[:, 0]]), unit_length(target.matrix[fitted[:, 1]])
    )
    source = source.mapped(lambda matrix: matrix @ rotation)

    candidates = unit_length(target.matrix)
    chunks = np.array_split(held_out, len(held_out) // 100 + 1)
    nearest = np.concatenate([(source.matrix[rows] @ candidates.T).argmax(axis=1) for rows in chunks])
    right = set(map(tuple, pairs.tolist()))
    hits = sum(pair in right for pair in zip(held_out.tolist(), nearest.tolist()))
    return Alignment(join_vectors(source, target, shared), len(fitted), len(held_out), hits / len(held_out))


def join_vectors(source: Vectors, target: Vectors, shared: Winner) -> Vectors:
    """Return one table of both. Rows are interleaved by rank, so a row limit keeps the commonest words of each."""
    tables = {"source": (source, 0), "target": (target, len(source.matrix))}
    ranks = np.concatenate([np.arange(len(source.words)), np.arange(len(target.words))])
    words = [*source.words, *target.words]
    rows = np.concatenate([source.rows, target.rows + len(source.matrix)]).tolist()
    row_of: dict[str, int] = {}
    for index in np.argsort(ranks, kind="stable").tolist():
        row_of.setdefault(words[index], rows[index])
    if shared in tables:
        winner, offset = tables[shared]
        row_of.update((word, row + offset) for word, row in winner.row_of.items())
    matrix = np.concatenate([source.matrix, target.matrix])
    return Vectors.in_word_order(row_of, matrix, source.ngrams or target.ngrams)


def read_dictionary(path: StrPath, encoding: str = DEFAULT_ENCODING) -> list[tuple[str, str]]:
    """Return a source word and a target word on each line, as in the MUSE dictionaries."""
    pairs = []
    for number, line in read_lines(path, encoding):
        words = [word.strip() for word in line.strip().split("\t" if "\t" in line.strip() else None) if word]
        if len(words) == 2:
            pairs.append((words[0], words[1]))
        elif words:
            raise InputError(f"{path}, line {number}: expected a source word and a target word: {line[:80]!r}")
    if not pairs:
        raise InputError(f"{path} holds no word pairs.")
    return pairs


def _centred(vectors: Vectors) -> Vectors:
    mean = vectors.matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
    return vectors.mapped(lambda matrix: matrix - mean)


def _identical_words(source: Vectors, target: Vectors) -> list[tuple[str, str]]:
    """Pair the words that are spelled alike.

    In a pruned table only a row's first word counts, since the others borrow it.
    """

    def owners(vectors: Vectors) -> list[str]:
        return [vectors.words[index] for index in np.sort(np.unique(vectors.rows, return_index=True)[1])]

    in_target = set(owners(target))
    return [(word, word) for word in owners(source) if word in in_target][:_MOST_IDENTICAL_PAIRS]


def _known_pairs(source: Vectors, target: Vectors, words: Sequence[tuple[str, str]]) -> np.ndarray:
    rows = [pair for a, b in words if None not in (pair := (source.find(a), target.find(b)))]
    return np.array(rows, np.int64).reshape(-1, 2)


def reduce_vectors(vectors: Vectors, width: int, *, remove: int = 7) -> Vectors:
    """Narrow a table as Raunak (2017) does.

    Args:
        vectors: The table.
        width: The new width.
        remove: How many leading components go, with the mean, before the PCA and after it.

    Returns:
        The same words, with narrower vectors.

    Example:
        csw_ner.reduce_vectors(table, 128).in_8_bits().save("small-table")
    """
    if not 0 <= remove < width <= min(vectors.width, len(vectors.matrix)):
        raise InputError(
            f"Cannot reduce {len(vectors.matrix):,} vectors of width {vectors.width} to width {width} "
            f"while removing {remove} components."
        )
    vectors = _post_process(vectors, remove)
    mean, components = _principal_components(vectors.matrix, width)
    return _post_process(vectors.mapped(lambda matrix: (matrix - mean) @ components.T), remove)


def _post_process(vectors: Vectors, remove: int) -> Vectors:
    mean, leading = _principal_components(vectors.matrix, remove)
    projection = np.eye(vectors.width, dtype=np.float32) - leading.T @ leading
    return vectors.mapped(lambda matrix: (matrix - mean) @ projection)


def _principal_components(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    _, directions = np.linalg.eigh(np.cov(matrix, rowvar=False).reshape(matrix.shape[1], -1))
    return matrix.mean(axis=0, dtype=np.float64).astype(np.float32), directions.T[::-1][:count].astype(np.float32)
