"""Lists of names that are laid over the networks' entities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate
from typing import Any

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.gazetteer.fuzzy import FuzzyIndex, Vocabulary
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.saving.source import BUNDLED
from csw_ner.tagging.results import Found
from csw_ner.vectors.table import open_table


@dataclass(frozen=True, eq=False)
class Overlay:
    names: Gazetteer = field(default_factory=Gazetteer)
    fuzzy: bool = False

    def laid_over(self, found: Sequence[Found], sentences: Sequence[Sentence]) -> list[Found]:
        """A listed name replaces whatever it overlaps. Of several types, it takes the networks' or else the first."""
        guessed = {(entity.start, entity.end): entity.label for entity in found}
        listed = []
        for first, sentence in zip(accumulate(map(len, sentences), initial=0), sentences):
            for start, end, types, score, name in self._matches(sentence.tokens):
                place, types = (first + start, first + end), [kind for kind in types if kind != OUTSIDE]
                listed.append(Found(*place, guessed[place] if guessed.get(place) in types else types[0], score, name))
        taken = {word for entity in listed for word in range(entity.start, entity.end)}
        return sorted([*listed, *(entity for entity in found if taken.isdisjoint(range(entity.start, entity.end)))])

    def _matches(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, Sequence[str], float, tuple[str, ...]]]:
        if not self.fuzzy:
            return ((*match, 1.0, ()) for match in self.names.longest_matches(tokens))
        found = self._index.longest_matches(tokens)
        return (
            (start, end, types, score, name)
            for start, end, name, score in found
            if (types := self.names.types_of(name))
        )

    @cached_property
    def _index(self) -> FuzzyIndex:
        return FuzzyIndex(self.names, _vocabulary())

    def __reduce__(self) -> tuple[Any, ...]:
        return Overlay, (self.names, self.fuzzy)


@cache
def _vocabulary() -> Vocabulary:
    """English and Spanish, from the bundled model's vectors."""
    return Vocabulary(open_table(BUNDLED / "spanglish/vectors").words)
