"""The feature CRF as a kind of member: its keys, its inputs and its ONNX graph. It needs no TensorFlow."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.crf.features import CrfKeys, Features, neighbours, word_features
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, ranges, starts_of
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.graph import Graph, Value
from csw_ner.networks.inputs import Inputs

_LARGEST_DIMENSIONS = 24
_LISTS, _VECTORS, _POS = 200, 300, 400


class FeatureCrfConfig(CrfKeys, MemberConfig):
    runs_best_on_one_thread = True

    network: Literal["crf"] = "crf"

    @property
    def activation_shape(self) -> object:
        return "crf"

    def default_space(self, has_vectors: bool) -> str:
        return "crf"


@dataclass(frozen=True)
class FeatureCrfInputs:
    lengths: np.ndarray
    rows: np.ndarray
    """The row of the weights for every feature, word after word."""
    counts: np.ndarray
    by_word: Batch

    @property
    def sizes(self) -> np.ndarray:
        return self.lengths

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray]:
        return starts_of(self.lengths), starts_of(self.counts)

    def batch(self, sentences: np.ndarray) -> Batch:
        word_starts, feature_starts = self._starts
        words = ranges(word_starts[sentences], self.lengths[sentences])
        counts = self.counts[words]
        return {
            "features": self.rows[ranges(feature_starts[words], counts)],
            "feature_words": np.repeat(np.arange(len(words), dtype=np.int32), counts),
            **{name: values[words] for name, values in self.by_word.items()},
        }


@dataclass(frozen=True, eq=False)
class FeatureCrfFeaturizer:
    config: FeatureCrfConfig
    table_size: int
    gazetteer_types: Sequence[str]

    @classmethod
    def check(cls, config: FeatureCrfConfig) -> dict[str, str]:
        return {}

    def save(self, folder: Path) -> None:
        fields = {"table_size": self.table_size, "gazetteer_types": self.gazetteer_types}
        (folder / "features.json").write_text(json.dumps(fields), encoding="utf-8")

    @classmethod
    def load(cls, config: FeatureCrfConfig, saved: SavedFolder) -> "FeatureCrfFeaturizer":
        return cls(config, **json.loads(saved.file("features.json").read_bytes()))

    def encode(self, inputs: Inputs, labels: Labels | None = None) -> FeatureCrfInputs:
        features, by_word = self.features(inputs)
        return FeatureCrfInputs(inputs.lengths, features.rows_in_table(self.table_size), features.counts, by_word)

    def features(self, inputs: Inputs) -> tuple[Features, Batch]:
        """Return the hashed features, with those of any lists, vectors and POS tags, and the list matches as bits."""
        (words, ids), resources = inputs.distinct_words, inputs.resources
        parts, by_word = [word_features(words, ids, inputs.lengths, self.config)], {}
        around = {offset: neighbours(np.arange(len(ids)), inputs.lengths, offset) for offset in (-1, 0, 1)}
        if self.gazetteer_types:
            by_word["gazetteer"] = inputs.all_match_bits(self.gazetteer_types)
            listed = Features.where(by_word["gazetteer"], _LISTS)
            parts += [listed.named(offset).take(rows) for offset, rows in around.items()]
        if resources.vectors is not None:
            parts.append(Features.where(_largest_dimensions(resources.vectors.lookup(words)), _VECTORS).take(ids))
        if inputs.pos_ids is not None:
            tags = Features.one_each(inputs.pos_ids.astype(np.uint64)).named(_POS)
            parts += [tags.named(offset).take(rows) for offset, rows in around.items()]
        return Features.joined(parts) if parts[1:] else parts[0], by_word


def crf_stages(
    graph: Graph, config: FeatureCrfConfig, labels: Labels, featurizer: FeatureCrfFeaturizer
) -> dict[str, Value]:
    """Sum the weights of each word's features. The emissions also serve as its activations, for a stacker."""
    graph.check("crf/transitions", len(labels), len(labels))
    weights = graph.weight("features/weights", featurizer.table_size, len(labels))[graph.input("features")]
    words = graph.input("feature_words")
    shape = graph.concatenate([words[-1:] + 1, [len(labels)]], axis=0)
    summed = shape.apply("ConstantOfShape").apply("ScatterND", words.column(), weights, reduction="add")
    return {"activations": summed, "emissions": summed + graph.weight("features/bias", len(labels))}


def _largest_dimensions(vectors: np.ndarray) -> np.ndarray:
    """Binarize word vectors, which suits a linear model (Guo et al. 2014): mark each one's largest values, by sign."""
    sizes = np.abs(vectors)
    count = min(_LARGEST_DIMENSIONS, max(1, vectors.shape[1] // 3))
    is_large = sizes >= np.partition(sizes, -count, axis=1)[:, [-count]]
    return np.hstack([is_large & (vectors > 0), is_large & (vectors < 0)])
