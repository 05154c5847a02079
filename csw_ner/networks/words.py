"""The keys and the inputs of a network that reads words and characters: the gated one, or a user's own."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from csw_ner.corpus.folding import fold
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.normalizer import NORMALIZED_KINDS, normalize
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, number_distinct, ranges, starts_of
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.inputs import Inputs, kinds_in_names
from csw_ner.resources.vectors.table import Vectors, unit_length


class WordConfig(MemberConfig):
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


# What training sees only once stays unknown, so that the entry for unknown words and characters gets trained.
_MIN_COUNT = 2
UNKNOWN_WORD, _GAP, UNKNOWN_CHARACTER = 0, 0, 1


@dataclass(frozen=True)
class WordFeatures:
    """`by_form` has a row for each distinct spelling, and `by_word` one for each word."""

    lengths: np.ndarray
    forms: np.ndarray
    characters: np.ndarray
    character_counts: np.ndarray
    by_form: Batch
    by_word: Batch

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
    vocabulary: Sequence[str]
    """The hash of each word that has an embedding, so that a shared model shows none of its training text."""
    gazetteer_types: Sequence[str]
    kept_token_kinds: Sequence[str] = ()
    """The kinds of token that `normalize` leaves alone."""

    @classmethod
    def check(cls, config: WordConfig) -> dict[str, str]:
        return {}

    @classmethod
    def fit(cls, config: WordConfig, labels: Labels, train: Inputs) -> "WordFeaturizer":
        return cls(config, [], [], []).extended(config, labels, train)

    def extended(self, config: WordConfig, labels: Labels, train: Inputs) -> "WordFeaturizer":
        in_names = kinds_in_names(train.sentences, NORMALIZED_KINDS) if config.normalize == "auto" else {}
        kept_token_kinds = sorted({*self.kept_token_kinds, *in_names})
        forms, form_ids = _forms(train, config.normalize != "never", kept_token_kinds)
        characters: Counter[str] = Counter()
        words: Counter[str] = Counter()
        for form, count in zip(forms, np.bincount(form_ids).tolist()):
            words[form.lower()] += count
            for character in form[: config.max_chars]:
                characters[character] += count

        def with_common(known: Sequence[str], counts: Counter[str]) -> list[str]:
            return [*known, *sorted({item for item, count in counts.items() if count >= _MIN_COUNT} - set(known))]

        known = set(self.vocabulary)
        new = [hashed for hashed in map(hash_word, with_common([], words)) if hashed not in known]
        vocabulary = [*self.vocabulary, *new] if config.learns_words else []
        listed = sorted({*self.gazetteer_types, *train.resources.gazetteer.types})
        return WordFeaturizer(config, with_common(self.alphabet, characters), vocabulary, listed, kept_token_kinds)

    def published_names(self) -> dict[str, str]:
        return {}

    def save(self, folder: Path) -> None:
        fields = {"alphabet": self.alphabet, "gazetteer_types": self.gazetteer_types, "spared": self.kept_token_kinds}
        fields["word_hashes"] = self.vocabulary
        (folder / "features.json").write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def load(cls, config: WordConfig, saved: SavedFolder) -> "WordFeaturizer":
        fields = json.loads(saved.file("features.json").read_bytes())
        fields["kept_token_kinds"] = fields.pop("spared", ())
        if saved.manifest["format_version"] >= 3:
            return cls(config, vocabulary=fields.pop("word_hashes"), **fields)
        # Earlier versions listed the words as they were typed. A word that was also typed plainly keeps the plain row.
        words = dict.fromkeys(fields.pop("vocabulary"))
        return cls(
            config, vocabulary=[hash_word(word if fold(word) in words else fold(word)) for word in words], **fields
        )

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vocabulary, UNKNOWN_WORD + 1)}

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
        by_form, by_word = {}, {}
        if inputs.resources.vectors is not None:
            # One length for all, so that tables of any scale train alike.
            by_form["vectors"] = unit_length(inputs.resources.vectors.lookup(forms)) * config.vector_length
        if config.learns_words:
            rows = [self._word_ids.get(hash_word(form.lower()), UNKNOWN_WORD) for form in forms]
            by_form["word_ids"] = np.array(rows, np.int32)
        if inputs.pos_ids is not None:
            by_word["pos"] = inputs.pos_ids
        if config.shapes:
            by_word["shapes"] = word_shapes(*inputs.distinct_words, inputs.lengths, inputs.resources.vectors)
        if self.gazetteer_types:
            by_word["gazetteer"] = inputs.all_match_bits(self.gazetteer_types).astype(np.float32)
        if labels is not None:
            by_word |= inputs.targets(labels)
        return WordFeatures(inputs.lengths, form_ids, *self._spell(forms), by_form, by_word)


def _forms(inputs: Inputs, normalized: bool, kept_token_kinds: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct spellings that the network sees, and each word's place among them."""
    words, ids = inputs.distinct_words
    if not normalized:
        return words, ids
    forms, renumbered = number_distinct([normalize(word, kept_token_kinds) for word in words])
    return forms, renumbered[ids]


@lru_cache(maxsize=100_000)
def hash_word(word: str) -> str:
    return blake2b(word.encode(), digest_size=8, person=b"csw_ner word").hexdigest()
