"""What the members saw at each word, for `--explain`."""

from collections.abc import Sequence

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.features.batching import Batch, map_words
from csw_ner.features.inputs import Inputs
from csw_ner.networks.member import Member

_BATCH_SIZE = 4096


def match_names(members: Sequence[Member], inputs: Inputs) -> list[list[str]]:
    """For each word, the gazetteer bits that any member was given."""
    names: list[set[str]] = [set() for _ in range(inputs.lengths.sum())]
    for featurizer in (member.featurizer for member in members if member.featurizer.gazetteer_types):
        bits = map_words(lambda batch: {"bits": batch["gazetteer"]}, featurizer.encode(inputs), _BATCH_SIZE)["bits"]
        labels = Labels(featurizer.gazetteer_types).names
        for word, bit in np.argwhere(bits[:, 1:]):
            names[word].add(labels[1 + bit])
    return [sorted(word) for word in names]


def gate_weights(stages: Sequence[Batch], words: int) -> list[float | None]:
    """For each word, the mean over the members that have a gate."""
    gates = [member["gate"].mean(axis=1, dtype=float) for member in stages if "gate" in member]
    return np.mean(gates, axis=0).round(4).tolist() if gates else [None] * words
