"""The MoE network's inputs: windows of subwords, and each word's longest gazetteer match."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csw_ner.gazetteer.bits import match_bits
from csw_ner.gazetteer.index import keep_longest
from csw_ner.networks.batching import Batch, flatten, grid_of, ranges, starts_of
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.match_noise import disturb
from csw_ner.networks.moe.pretrained import first_position
from csw_ner.networks.moe.subwords import Subwords, cut_windows
from csw_ner.recipes.schema import MoeConfig
from csw_ner.text.normalizer import placeholder


class Windows(NamedTuple):
    """One sentence's windows end to end, their lengths, and the place of each word's first subword."""

    ids: np.ndarray
    lengths: np.ndarray
    first_subwords: np.ndarray


@dataclass(frozen=True)
class MoeFeatures:
    lengths: np.ndarray
    windows: Sequence[Windows]
    first_position: int
    by_word: Batch

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(windows.ids) for windows in self.windows])

    @cached_property
    def _starts(self) -> np.ndarray:
        return starts_of(self.lengths)

    def batch(self, sentences: np.ndarray) -> Batch:
        words = ranges(self._starts[sentences], self.lengths[sentences])
        batch = {name: values[words] for name, values in self.by_word.items()}
        batch["word_grid"], batch["word_cells"] = grid_of(self.lengths[sentences])
        if "encoded" in batch:
            return batch
        ids, lengths, first = map(np.concatenate, zip(*(self.windows[number] for number in sentences)))
        batch["ids"] = ids
        batch["positions"] = ranges(np.full(len(lengths), self.first_position), lengths)
        batch["grid"], batch["cells"] = grid_of(lengths)
        offsets = np.repeat(starts_of(self.sizes[sentences]), self.lengths[sentences])
        batch["first_subwords"] = (first + offsets).astype(np.int32)
        return batch


@dataclass(frozen=True, eq=False)
class MoeFeaturizer:
    config: MoeConfig
    subwords: Subwords
    encoder: dict[str, Any]
    gazetteer_types: Sequence[str]

    def save(self, folder: Path) -> None:
        self.subwords.save(folder / "tokenizer.json")
        fields = {"encoder": self.encoder, "gazetteer_types": self.gazetteer_types}
        (folder / "features.json").write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def load(cls, config: MoeConfig, folder: Path) -> "MoeFeaturizer":
        return cls(config, Subwords(folder / "tokenizer.json"), **json.loads((folder / "features.json").read_bytes()))

    def encode(
        self, inputs: Inputs, types: Sequence[str] | None = None, noise: np.random.Generator | None = None
    ) -> MoeFeatures:
        """Features for tagging or, given the entity `types`, labelled ones. `noise` disturbs the matches."""
        words, word_ids = inputs.distinct_words
        pieces = self.subwords.split(list(map(placeholder, words)) if self.config.placeholders else words)
        sentences = np.split(word_ids, np.cumsum(inputs.lengths)[:-1])
        windows = [self._windows([pieces[word] for word in sentence.tolist()]) for sentence in sentences]
        by_word = {} if types is None else {"labels": inputs.label_ids(types)}
        if self.gazetteer_types:
            matches = inputs.matches
            if noise is not None:
                pairs = zip(matches, inputs.sentences)
                matches = [disturb(found, s, self.gazetteer_types, self.config, noise) for found, s in pairs]
            bits = match_bits(map(keep_longest, matches), inputs.lengths.tolist(), self.gazetteer_types)
            bits[:, 0] = ~bits[:, 1:].any(axis=1)
            by_word["gazetteer"] = bits.astype(np.float32)
        return MoeFeatures(inputs.lengths, windows, first_position(self.encoder), by_word)

    def _windows(self, pieces: list[list[int]]) -> Windows:
        most = self.encoder["max_position_embeddings"] - first_position(self.encoder)
        ids, first = flatten(pieces), starts_of(np.array([len(word) for word in pieces]))
        capacity = min(self.config.window - 2, most - 2, len(ids))
        starts, owners = cut_windows(len(ids), capacity, first)
        framed = np.empty((len(starts), capacity + 2), np.int32)
        framed[:, 0], framed[:, -1] = self.subwords.opening, self.subwords.closing
        framed[:, 1:-1] = ids[starts[:, None] + np.arange(capacity)]
        places = owners * (capacity + 2) + 1 + first - starts[owners]
        return Windows(framed.ravel(), np.full(len(starts), capacity + 2), places)
