"""How many of a corpus's mentions a gazetteer knows."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from csw_ner.corpus.sentence import Sentence
from csw_ner.gazetteer.index import Gazetteer


class Coverage(NamedTuple):
    mentions: int
    known: int
    """Mentions that are a listed name, of any type."""
    known_with_type: int

    @classmethod
    def total(cls, parts: Iterable[tuple[int, int, int]]) -> "Coverage":
        return cls(*map(sum, zip((0, 0, 0), *parts)))


def coverage_by_type(gazetteer: Gazetteer, sentences: Iterable[Sentence]) -> dict[str, Coverage]:
    mentions = defaultdict(list)
    for sentence in sentences:
        for span in sentence.spans():
            types = set(gazetteer.types_of(sentence.mention(span))) - {"O"}
            mentions[span.label].append((1, int(bool(types)), int(span.label in types)))
    return {label: Coverage.total(mentions[label]) for label in sorted(mentions)}
