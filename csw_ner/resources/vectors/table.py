"""A table of word vectors, and the folder that it is saved as."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat

VECTORS_FORMAT = FolderFormat("vector table", version=2)


@dataclass(frozen=True, eq=False)
class Ngrams:
    """fastText's hashed character n-grams, which give a vector to any word."""

    buckets: np.ndarray
    shortest: int
    longest: int

    def vector(self, word: str) -> np.ndarray | None:
        from gensim.models.fasttext import ft_ngram_hashes

        hashes = ft_ngram_hashes(word, self.shortest, self.longest, len(self.buckets))
        return self.buckets[hashes].mean(axis=0) if hashes else None


@dataclass(frozen=True, eq=False)
class Vectors:
    """A table of word vectors.

    Attributes:
        words: The commonest first.
        rows: The row of `matrix` for each word. In a pruned table, words share rows.
        matrix: The vectors.
        ngrams: fastText's, for unseen spellings.
        is_8_bit: Whether `matrix` is saved as one byte a value, with a scale for each row.

    Example:
        csw_ner.load_vectors("english.vec").save("table")
    """

    words: Sequence[str]
    rows: np.ndarray
    matrix: np.ndarray
    ngrams: Ngrams | None = None
    is_8_bit: bool = False

    @classmethod
    def in_word_order(cls, row_of: dict[str, int], matrix: np.ndarray, ngrams: Ngrams | None = None) -> "Vectors":
        """Keep the rows that are used, in the order of their first words, so that a row limit drops the rarest."""
        renumbered = {row: index for index, row in enumerate(dict.fromkeys(row_of.values()))}
        rows = np.array([renumbered[row] for row in row_of.values()], np.int32)
        return cls(list(row_of), rows, matrix[list(renumbered)], ngrams)

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def row_of(self) -> dict[str, int]:
        return dict(zip(self.words, self.rows.tolist()))

    def find(self, word: str) -> int | None:
        """Return the row of a word as it is written, or else in lower or title case."""
        row = self.row_of.get(word)
        if row is None:
            row = self.row_of.get(word.lower())
        return self.row_of.get(word.title()) if row is None else row

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return a vector for each word: from the table, else from its n-grams, else zeros."""
        found = np.zeros((len(words), self.width), np.float32)
        rows = list(map(self.find, words))
        known = [index for index, row in enumerate(rows) if row is not None]
        found[known] = self.matrix[[row for row in rows if row is not None]]
        if self.ngrams is not None:
            for index, row in enumerate(rows):
                if row is None and (vector := self.ngrams.vector(words[index])) is not None:
                    found[index] = vector
        return found

    def limited(self, rows: int | None) -> "Vectors":
        """Return the words of the first `rows` rows."""
        if not rows or rows >= len(self.matrix):
            return self
        kept = np.flatnonzero(self.rows < rows)
        words = [self.words[index] for index in kept.tolist()]
        return replace(self, words=words, rows=self.rows[kept], matrix=self.matrix[:rows])

    def only(self, words: Collection[str]) -> "Vectors":
        """Return the table of just these words, in the order that they had, and the rows that they use."""
        wanted = set(words)
        kept = {word: row for word, row in self.row_of.items() if word in wanted}
        return replace(Vectors.in_word_order(kept, self.matrix, self.ngrams), is_8_bit=self.is_8_bit)

    def in_8_bits(self) -> "Vectors":
        """Return the table with its values rounded, so that it takes a quarter of the room when saved."""
        steps, scales = _as_bytes(self.matrix)
        return replace(self, matrix=steps * scales, is_8_bit=True)

    def mapped(self, affine: Callable[[np.ndarray], np.ndarray]) -> "Vectors":
        """Move every vector. An affine map commutes with averaging, so n-grams stay right."""
        ngrams = self.ngrams and replace(self.ngrams, buckets=affine(self.ngrams.buckets).astype(np.float32))
        return replace(self, matrix=affine(self.matrix).astype(np.float32), ngrams=ngrams, is_8_bit=False)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        lengths = self.ngrams and [self.ngrams.shortest, self.ngrams.longest]
        with VECTORS_FORMAT.writing(path, {"ngram_lengths": lengths, "is_8_bit": self.is_8_bit}, force=force) as folder:
            (folder / "words.json").write_text(json.dumps(list(self.words)), encoding="utf-8")
            np.save(folder / "rows.npy", self.rows.astype(np.int32))
            if self.is_8_bit:
                for name, array in zip(("matrix.npy", "scales.npy"), _as_bytes(self.matrix)):
                    np.save(folder / name, array)
            else:
                np.save(folder / "matrix.npy", self.matrix)
            if self.ngrams is not None:
                np.save(folder / "ngrams.npy", self.ngrams.buckets)


def open_table(folder: Path) -> Vectors:
    """Open a saved table. Its matrices are mapped, so processes share them and only used rows are read."""
    with VECTORS_FORMAT.opening(folder) as saved:
        lengths, is_8_bit = saved.manifest["ngram_lengths"], saved.manifest.get("is_8_bit", False)
        words = json.loads(saved.file("words.json").read_bytes())
        rows, matrix = (np.load(saved.file(name), mmap_mode="r") for name in ("rows.npy", "matrix.npy"))
        if not matrix.size or rows.shape != (len(words),) or rows.max(initial=0) >= len(matrix):
            raise ValueError("its words and rows do not match")
        if is_8_bit:
            matrix = matrix * np.load(saved.file("scales.npy"), mmap_mode="r").reshape(len(matrix), 1)
        ngrams = lengths and Ngrams(np.load(saved.file("ngrams.npy"), mmap_mode="r"), *lengths)
        return Vectors(words, np.array(rows), matrix, ngrams, is_8_bit)


def _as_bytes(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row in steps of a scale of its own. A scale has few digits, so rounding again changes nothing."""
    reach = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12)
    fraction, exponent = np.frexp(reach / 127)
    scales = np.ldexp(np.round(fraction * 4096) / 4096, exponent).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales


def unit_length(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None], 1e-12)
