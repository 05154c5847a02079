"""The keys and the inputs of a network that reads words and characters: the gated one, or a user's own."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from csw_ner.corpus.folding import fold
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.normalizer import NORMALIZED_KINDS, normalize
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, number_distinct, ranges, starts_of
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs, kinds_in_names
from csw_ner.resources.vectors.table import Vectors, unit_length

INPUTS_BY_WORD = ("word_ids", "vectors", "pos", "shapes", "gazetteer")
"""The arrays of a batch that have a row for each word."""


class WordConfig(NetworkConfig):
    """The keys of a network that reads words and characters. Subclass it to give your own network a name and keys.

    Example:
        class BiLstmConfig(WordConfig):
            network: str = "bilstm"
            units: int = 64
    """

    runs_best_on_one_thread = True

    normalize: Literal["auto", "always", "training", "never"] = "auto"
    vector_length: PositiveFloat = 5.0
    max_chars: PositiveInt = 20
    shapes: bool = False
    learning_rate: PositiveFloat = 0.002

    @property
    def learns_words(self) -> bool:
        return True

    @property
    def gap_between_words(self) -> int:
        """The zeros that follow each word's characters."""
        return 1

    @property
    def replaces_names(self) -> bool:
        return self.normalize in ("always", "training")


SHAPE_WIDTH = 12


def word_shapes(words: Sequence[str], ids: np.ndarray, lengths: np.ndarray, vectors: Vectors | None) -> np.ndarray:
    """Return a row for each of `ids`, which point into the distinct `words` and run through sentences of these
    `lengths`.
    """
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


# What training sees only once counts as unseen, so that the network learns to handle new words and characters.
_MIN_COUNT = 2
UNKNOWN_WORD, _GAP, UNKNOWN_CHARACTER = 0, 0, 1
# With more, fewer words would share a row, but a trained row would say more about whether a guessed word was seen.
_ROWS_FOR_A_WORD = 4


@dataclass(frozen=True)
class WordFeatures:
    """`by_form` has a row for each distinct spelling, and `by_word` one for each word."""

    lengths: np.ndarray
    forms: np.ndarray
    characters: np.ndarray
    character_counts: np.ndarray
    by_form: Batch
    by_word: Batch
    is_rare: np.ndarray | None = None
    """For each spelling, whether the training data has it only once. It is None outside training."""
    word_rows: int = 0

    def with_rare_words_unseen(self, rng: np.random.Generator) -> "WordFeatures":
        """Give each rare word a random row. The network then learns what a new word is like, and no rare word's row."""
        if self.is_rare is None:
            return self
        rows = np.where(self.is_rare, rng.integers(1, self.word_rows + 1, len(self.is_rare)), self.by_form["word_ids"])
        return replace(self, by_form={**self.by_form, "word_ids": rows.astype(np.int32)})

    @property
    def sizes(self) -> np.ndarray:
        return self.lengths

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray]:
        return starts_of(self.lengths), starts_of(self.character_counts)

    def batch(self, sentences: np.ndarray) -> Batch:
        word_starts, character_starts = self._starts
        words = ranges(word_starts[sentences], self.lengths[sentences])
        follows = np.ones(len(words), bool)
        follows[starts_of(self.lengths[sentences])] = False
        # The char CNN runs once for each distinct spelling in the batch.
        forms, spelling = np.unique(self.forms[words], return_inverse=True)
        counts = self.character_counts[forms]
        return {
            "follows": follows,
            "characters": self.characters[ranges(character_starts[forms], counts)],
            "owners": np.repeat(np.arange(len(forms), dtype=np.int32), counts),
            "spelling": spelling.astype(np.int32),
            **{name: values[self.forms[words]] for name, values in self.by_form.items()},
            **{name: values[words] for name, values in self.by_word.items()},
        }


@dataclass(frozen=True, eq=False)
class WordFeaturizer:
    config: WordConfig
    alphabet: Sequence[str]
    word_rows: int
    """The rows of the word embedding, after row 0. A word's hash picks one, so no list of words is kept."""
    gazetteer_types: Sequence[str]
    kept_token_kinds: Sequence[str] = ()
    """The kinds of token that `normalize` leaves alone."""
    listed_hashes: Sequence[str] = ()
    """In a model of format 1 to 3, the hash of the one word that each row is for. Any other word has row 0."""

    @classmethod
    def check(cls, config: WordConfig) -> dict[str, str]:
        return {}

    @classmethod
    def fit(cls, config: WordConfig, labels: Labels, train: Inputs) -> "WordFeaturizer":
        return cls(config, [], 0, []).extended(config, labels, train)

    def extended(self, config: WordConfig, labels: Labels, train: Inputs) -> "WordFeaturizer":
        in_names = kinds_in_names(train.sentences, NORMALIZED_KINDS) if config.normalize == "auto" else {}
        kept_token_kinds = sorted({*self.kept_token_kinds, *in_names})
        forms, form_ids = _forms(train, config.normalize != "never", kept_token_kinds)
        characters: Counter[str] = Counter()
        for form, count in zip(forms, np.bincount(form_ids).tolist()):
            for character in form[: config.max_chars]:
                characters[character] += count
        common = {character for character, count in characters.items() if count >= _MIN_COUNT}
        alphabet = [*self.alphabet, *sorted(common - set(self.alphabet))]
        rows = _ROWS_FOR_A_WORD * max(1, len(_common_words(forms, form_ids)), len(self.listed_hashes))
        if self.word_rows and not self.listed_hashes:
            rows = self.word_rows * math.ceil(rows / self.word_rows)  # a multiple, so that each word keeps its vector
        listed = sorted({*self.gazetteer_types, *train.resources.gazetteer.types})
        return WordFeaturizer(config, alphabet, rows if config.learns_words else 0, listed, kept_token_kinds)

    def rows_in(self, source: "WordFeaturizer") -> np.ndarray:
        """Return, for each row of the word embedding, the row of the source's that it starts as."""
        if not source.listed_hashes:
            return np.append(UNKNOWN_WORD, np.resize(np.arange(1, source.word_rows + 1), self.word_rows))
        rows = np.full(self.word_rows + 1, UNKNOWN_WORD)
        rows[list(map(self._row_of, source.listed_hashes))] = np.arange(1, source.word_rows + 1)
        return rows

    def published_names(self) -> dict[str, str]:
        return {}

    def save(self, folder: Path) -> None:
        fields = {"alphabet": self.alphabet, "gazetteer_types": self.gazetteer_types, "spared": self.kept_token_kinds}
        words = {"word_hashes": self.listed_hashes} if self.listed_hashes else {"word_rows": self.word_rows}
        (folder / "features.json").write_text(json.dumps({**fields, **words}), encoding="utf-8")

    @classmethod
    def load(cls, config: WordConfig, saved: SavedFolder) -> "WordFeaturizer":
        fields = json.loads(saved.file("features.json").read_bytes())
        # Formats 1 and 2 listed the words as they were typed. A word that was also typed plainly keeps the plain row.
        typed = dict.fromkeys(fields.get("vocabulary", ()))
        hashes = fields.get("word_hashes") or [hash_word(word if fold(word) in typed else fold(word)) for word in typed]
        rows = int(fields.get("word_rows", len(hashes)))
        return cls(config, fields["alphabet"], rows, fields["gazetteer_types"], fields.get("spared", ()), hashes)

    @cached_property
    def _listed_rows(self) -> dict[str, int]:
        return {word_hash: row for row, word_hash in enumerate(self.listed_hashes, UNKNOWN_WORD + 1)}

    def _row_of(self, word_hash: str) -> int:
        if self.listed_hashes or not self.word_rows:
            return self._listed_rows.get(word_hash, UNKNOWN_WORD)
        return 1 + int(word_hash, 16) % self.word_rows

    @cached_property
    def _character_ids(self) -> np.ndarray:
        """Each character's id, by code point. The last entry stands for all that are higher."""
        points = list(map(ord, self.alphabet))
        ids = np.full(max(points, default=0) + 2, UNKNOWN_CHARACTER, np.int32)
        ids[points] = UNKNOWN_CHARACTER + 1 + np.arange(len(points))
        return ids

    def _spell(self, forms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the forms' characters end to end, with a gap after each form, and how many places each form takes."""
        read = [form[: self.config.max_chars] for form in forms]
        sizes = np.fromiter(map(len, read), np.int32, len(read))
        counts = sizes + self.config.gap_between_words
        points = np.frombuffer("".join(read).encode("utf-32-le"), np.uint32)
        characters = np.full(counts.sum(), _GAP, np.int32)
        characters[ranges(starts_of(counts), sizes)] = self._character_ids.take(points, mode="clip")
        return characters, counts

    def encode(self, inputs: Inputs, labels: Labels | None = None) -> WordFeatures:
        config = self.config
        normalized = config.normalize in ("auto", "always") or (config.normalize == "training" and labels is not None)
        forms, form_ids = _forms(inputs, normalized, self.kept_token_kinds)
        by_form, by_word, is_rare = {}, {}, None
        if inputs.resources.vectors is not None:
            # One length for all, so that tables of any scale train alike.
            by_form["vectors"] = unit_length(inputs.resources.vectors.lookup(forms)) * config.vector_length
        if config.learns_words:
            by_form["word_ids"] = np.array([self._row_of(hash_word(form.lower())) for form in forms], np.int32)
            if labels is not None and not self.listed_hashes:
                common = _common_words(*_forms(inputs.drawn_from or inputs, normalized, self.kept_token_kinds))
                is_rare = np.array([form.lower() not in common for form in forms])
        if inputs.pos_ids is not None:
            by_word["pos"] = inputs.pos_ids
        if config.shapes:
            by_word["shapes"] = word_shapes(*inputs.distinct_words, inputs.lengths, inputs.resources.vectors)
        if self.gazetteer_types:
            by_word["gazetteer"] = inputs.all_match_bits(self.gazetteer_types).astype(np.float32)
        if labels is not None:
            by_word |= inputs.targets(labels)
        return WordFeatures(inputs.lengths, form_ids, *self._spell(forms), by_form, by_word, is_rare, self.word_rows)


def _forms(inputs: Inputs, normalized: bool, kept_token_kinds: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct spellings that the network sees, and each word's place among them."""
    words, ids = inputs.distinct_words
    if not normalized:
        return words, ids
    forms, renumbered = number_distinct([normalize(word, kept_token_kinds) for word in words])
    return forms, renumbered[ids]


def _common_words(forms: Sequence[str], form_ids: np.ndarray) -> set[str]:
    words, ids = number_distinct([form.lower() for form in forms])
    return set(compress(words, np.bincount(ids[form_ids]) >= _MIN_COUNT))


@lru_cache(maxsize=100_000)
def hash_word(word: str) -> str:
    return blake2b(word.encode(), digest_size=8, person=b"csw_ner word").hexdigest()
