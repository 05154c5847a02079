"""Matches as the multi-hot BIO vectors that both networks take."""

from collections.abc import Iterable, Sequence

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.gazetteer.index import Match


def match_bits(matches: Iterable[Sequence[Match]], lengths: Sequence[int], types: Sequence[str]) -> np.ndarray:
    """A row for each word of each sentence, with a bit for each of `Labels(types)`.

    `B-X` is set where a name of type X starts, `I-X` on its other words, and `O` on a listed common word.
    """
    labels = Labels(types)
    width = len(labels)
    begin = {OUTSIDE: 0} | {name: labels.places[f"B-{name}"] for name in types}
    cells = []
    first = 0
    for sentence, length in zip(matches, lengths):
        for start, end, names in sentence:
            for name in names:
                cell = (first + start) * width + begin[name]
                cells.append(cell)
                if end - start > 1:
                    inside = cell + (name != OUTSIDE)
                    cells.extend(range(inside + width, inside + (end - start) * width, width))
        first += length
    bits = np.zeros(first * width, np.uint8)
    bits[cells] = 1
    return bits.reshape(first, width)
