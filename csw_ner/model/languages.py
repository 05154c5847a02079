"""The language of each word, from a feature CRF that stands beside a model's entity members."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csw_ner.corpus.languages import MOST_IDS, NAME_ID
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.crf.features import CrfKeys, fit_to_features, table_size, word_features
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import starts_of
from csw_ner.networks.inputs import Inputs

logger = logging.getLogger(__name__)

FILE = "languages.safetensors"
_KEYS = CrfKeys(c1=0.05, c2=0.3, shortest_ngram=1)
_MOST_ROWS = 300_001
_NAME_BIAS = 2.0


@dataclass(frozen=True, eq=False)
class LanguageTagger:
    ids: Sequence[str]
    keys: CrfKeys
    weights: np.ndarray
    """A row for each hash of a feature, and a column for each id."""
    transitions: np.ndarray
    name_bias: float
    """Added to the score of the id `ne` at the words of an entity, and taken from it at all others."""

    @classmethod
    def fit(cls, train: Inputs, knows_names: bool, keys: CrfKeys = _KEYS) -> "LanguageTagger | None":
        """Learn the sentences' language ids. With `knows_names`, the model also has members that find entities."""
        ids, targets = np.unique([name for s in train.sentences for name in s.languages or ()], return_inverse=True)
        if len(ids) > MOST_IDS:
            logger.warning("No languages are learned, since there are %d ids, and the limit is %d.", len(ids), MOST_IDS)
            return None
        logger.info("Learning the language ids %s from %s sentences", ", ".join(ids), f"{len(train.sentences):,}")
        features = word_features(*train.distinct_words, train.lengths, keys)
        crf = fit_to_features(features, targets, train.lengths, (min(table_size(features), _MOST_ROWS), len(ids)), keys)
        return cls(ids.tolist(), keys, crf.state.astype(np.float16), crf.transitions, _NAME_BIAS * knows_names)

    def tag(self, inputs: Inputs, is_in_entity: np.ndarray) -> list[str]:
        """Return the id of each word of each sentence in turn."""
        if not inputs.sentences:
            return []
        features = word_features(*inputs.distinct_words, inputs.lengths, self.keys)
        rows = self.weights.take(features.rows_in_table(len(self.weights)), axis=0)
        scores = np.add.reduceat(rows.astype(np.float32), starts_of(features.counts))
        is_name_id = np.array([name.lower() == NAME_ID for name in self.ids])
        scores += np.outer(np.where(is_in_entity, self.name_bias, -self.name_bias), is_name_id)
        return [self.ids[place] for place in viterbi(scores, inputs.lengths, Chain.of(self.transitions)).tolist()]

    def save(self, folder: Path) -> None:
        fields = {"ids": self.ids, "keys": self.keys.model_dump(), "name_bias": self.name_bias}
        arrays = {"weights": self.weights, "transitions": self.transitions}
        save_arrays(folder / FILE, arrays, {"fields": json.dumps(fields)})

    @classmethod
    def load(cls, saved: SavedFolder) -> "LanguageTagger | None":
        """Open what `save` wrote, if the model has it."""
        if FILE not in saved.manifest["files"]:
            return None
        arrays, notes = load_arrays(saved.file(FILE))
        fields, weights, transitions = json.loads(notes["fields"]), arrays["weights"], arrays["transitions"]
        if not len(weights) or {weights.shape[1], *transitions.shape} != {len(fields["ids"])}:
            raise ValueError(f"the arrays of {FILE} do not fit its ids")
        return cls(
            list(map(str, fields["ids"])), CrfKeys(**fields["keys"]), weights, transitions, float(fields["name_bias"])
        )
