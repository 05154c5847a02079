"""Laying a trained network's weights out for other labels, list types and characters."""

from collections.abc import Mapping, Sequence

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence, count_entities

NEW_TYPE_HANDICAP = 1.0
"""Taken off the bias of a new type, so that at first it wins nowhere."""


def for_labels(array: np.ndarray, old: Labels, new: Labels, axis: int = -1, handicap: float = 0.0) -> np.ndarray:
    """Lay out an array, whose `axis` runs over labels, for new labels.

    A new type starts as the mean of the old ones: a name, of no type in particular.
    """
    rows = np.moveaxis(array, axis, 0)
    means = {"B": rows[1::2].mean(axis=0) - handicap, "I": rows[2::2].mean(axis=0) - handicap}
    return np.stack([rows[old.places[name]] if name in old.places else means[name[0]] for name in new.names], axis)


def inherited_crf_head(old: Mapping[str, np.ndarray], before: Labels, after: Labels) -> dict[str, np.ndarray]:
    """Lay out the dense layer and the CRF that end a network, for new labels."""
    arrays = {name: for_labels(old[name], before, after) for name in ("emission/kernel", "crf/start", "crf/end")}
    arrays["emission/bias"] = for_labels(old["emission/bias"], before, after, handicap=NEW_TYPE_HANDICAP)
    arrays["crf/transitions"] = for_labels(for_labels(old["crf/transitions"], before, after), before, after, axis=0)
    return arrays


def for_bits(kernel: np.ndarray, first_row: int, old: Sequence[str], new: Sequence[str]) -> np.ndarray:
    """Lay out a kernel, whose rows from `first_row` on read the gazetteer's bits, for new list types.

    The bits of a new type start unheeded.
    """
    old_names, new_names = (Labels(types).names if types else [] for types in (old, new))
    rows = dict(zip(old_names, kernel[first_row:]))
    bits = [rows.get(name, np.zeros_like(kernel[0])) for name in new_names]
    return np.vstack([kernel[:first_row], *bits, kernel[first_row + len(old_names) :]])


def with_more_rows(table: np.ndarray, count: int, unknown_row: int) -> np.ndarray:
    """Extend an embedding table. A new entry starts as the unknown one, which is what it was read as until now."""
    return np.vstack([table, np.repeat(table[unknown_row : unknown_row + 1], count - len(table), axis=0)])


def teaches_new_type(train: Sequence[Sentence], source: Labels, mentions: int) -> bool:
    """Whether a type that the source lacks has this many mentions, or such types have a third of all."""
    counts = count_entities(train)
    new = [count for name, count in counts.items() if name not in source.types]
    return max(new, default=0) >= mentions or 3 * sum(new) >= sum(counts.values())
