"""The MoE network's inputs: windows of subwords, and each word's longest gazetteer match."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.normalizer import PLACEHOLDERS, placeholder
from csw_ner.errors import InputError
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.augmentation import disturb
from csw_ner.networks.batching import Batch, flatten, grid_of, ranges, starts_of
from csw_ner.networks.encoders.architectures import Encoder, encoder_of
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.encoders.subwords import Subwords, cut_windows
from csw_ner.networks.inputs import Inputs, kinds_in_names
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.resources.gazetteer.index import keep_longest, match_bits
from csw_ner.resources.hub import without_paths

_MOST_SUBWORDS_AT_ONCE = 2048


class Windows(NamedTuple):
    """Windows end to end, their lengths, and the place of each word's first subword.

    They are all of one sentence's, unless it is so long that it has to go through the network in several parts.
    """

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
    encoder: Encoder
    gazetteer_types: Sequence[str]
    kept_token_kinds: Sequence[str] = ()
    """The kinds of token that get no placeholder."""
    origin: str = ""
    """The encoder that training started from, with its revision if it came from the hub."""

    @classmethod
    def check(cls, config: MoeConfig) -> dict[str, str]:
        pretrained = Pretrained.find(config.encoder)
        if config.frozen_layers > (layers := pretrained.encoder.num_hidden_layers):
            raise InputError(f"members.frozen_layers is {config.frozen_layers}, but the encoder has {layers}.")
        return {"encoder": pretrained.fingerprint()}

    @classmethod
    def check_pretrains(cls, config: MoeConfig) -> None:
        pretrained = Pretrained.find(config.encoder)
        pretrained.language_head()
        if config.frozen_layers >= pretrained.encoder.num_hidden_layers:
            raise InputError("Every layer of the encoder is frozen, so it has nothing to learn from unlabelled text.")

    @classmethod
    def fit(cls, config: MoeConfig, labels: Labels, train: Inputs) -> "MoeFeaturizer":
        pretrained = Pretrained.find(config.encoder)
        listed = sorted({*train.resources.gazetteer.types, *labels.types}) if config.fusion != "none" else []
        kept_token_kinds = list(kinds_in_names(train.sentences, PLACEHOLDERS))
        return cls(
            config, pretrained.subwords, pretrained.encoder, listed, kept_token_kinds, str(pretrained.repository)
        )

    def extended(self, config: MoeConfig, labels: Labels, train: Inputs) -> "MoeFeaturizer":
        listed = sorted({*self.gazetteer_types, *train.resources.gazetteer.types, *labels.types})
        kept_token_kinds = sorted({*self.kept_token_kinds, *kinds_in_names(train.sentences, PLACEHOLDERS)})
        return replace(
            self,
            config=config,
            gazetteer_types=listed if config.fusion != "none" else [],
            kept_token_kinds=kept_token_kinds,
        )

    def published_names(self) -> dict[str, str]:
        return {name: f"encoder.{self.encoder.published_name(name)}" for name in self.encoder.weight_shapes()}

    def save(self, folder: Path) -> None:
        self.subwords.save(folder / "tokenizer.json")
        fields: dict[str, Any] = {"gazetteer_types": self.gazetteer_types, "spared": self.kept_token_kinds}
        fields["origin"] = without_paths(self.origin, "encoder")
        fields["encoder"] = self.encoder.settings()
        (folder / "features.json").write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def load(cls, config: MoeConfig, saved: SavedFolder) -> "MoeFeaturizer":
        fields = json.loads(saved.file("features.json").read_bytes())
        fields["kept_token_kinds"] = fields.pop("spared", ())
        encoder = encoder_of(fields.pop("encoder"), saved.path)
        return cls(config, Subwords.load(saved.file("tokenizer.json"), encoder.word_prefix), encoder, **fields)

    def encode(
        self, inputs: Inputs, labels: Labels | None = None, noise: np.random.Generator | None = None
    ) -> MoeFeatures:
        """Return the features. With a generator as `noise`, the matches are disturbed."""
        words, word_ids = inputs.distinct_words
        pieces = self.subwords.split(
            [placeholder(word, self.kept_token_kinds) for word in words] if self.config.placeholders else words
        )
        sentences = np.split(word_ids, np.cumsum(inputs.lengths)[:-1])
        windows = [part for sentence in sentences for part in self._windows([pieces[i] for i in sentence.tolist()])]
        by_word = {} if labels is None else inputs.targets(labels)
        if self.gazetteer_types:
            matches = inputs.matches
            if noise is not None:
                pairs = zip(matches, inputs.sentences)
                matches = [disturb(found, s, self.gazetteer_types, self.config, noise) for found, s in pairs]
            bits = match_bits(map(keep_longest, matches), inputs.lengths.tolist(), self.gazetteer_types)
            bits[:, 0] = ~bits[:, 1:].any(axis=1)
            by_word["gazetteer"] = bits.astype(np.float32)
        lengths = np.array([len(part.first_subwords) for part in windows], np.int32)
        return MoeFeatures(lengths, windows, self.encoder.first_position, by_word)

    def _windows(self, pieces: list[list[int]]) -> Iterator[Windows]:
        most = self.encoder.max_position_embeddings - self.encoder.first_position
        ids, first = flatten(pieces), starts_of(np.array([len(word) for word in pieces]))
        capacity = min(self.config.window - 2, most - 2, len(ids))
        starts, owners = cut_windows(len(ids), capacity, first)
        # A window that lies inside one enormous word is read for none.
        used, owners = np.unique(owners, return_inverse=True)
        starts, width = starts[used], capacity + 2
        framed = np.empty((len(starts), width), np.int32)
        framed[:, 0], framed[:, -1] = self.subwords.opening, self.subwords.closing
        framed[:, 1:-1] = ids[starts[:, None] + np.arange(capacity)]
        places = owners * width + 1 + first - starts[owners]
        at_once = max(1, _MOST_SUBWORDS_AT_ONCE // width)
        for window in range(0, len(starts), at_once):
            part = framed[window : window + at_once]
            is_read_here = (window <= owners) & (owners < window + at_once)
            yield Windows(part.ravel(), np.full(len(part), width), places[is_read_here] - window * width)
