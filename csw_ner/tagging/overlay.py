"""Lists of names that are laid over the networks' entities."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import regex

from csw_ner.corpus.folding import fold
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.normalizer import token_kind
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.model.results import Evidence, Found
from csw_ner.model.sources import BUNDLED
from csw_ner.resources.gazetteer.fuzzy import FuzzyIndex, Vocabulary
from csw_ner.resources.gazetteer.index import Gazetteer, Match, keep_longest, match_bits
from csw_ner.resources.vectors.table import open_table
from csw_ner.tagging.texts import SplitText


@dataclass(frozen=True, eq=False)
class Overlay:
    names: Gazetteer = field(default_factory=Gazetteer)
    fuzzy: bool = False

    def __bool__(self) -> bool:
        return bool(len(self.names))

    def cut(self, text: SplitText) -> SplitText:
        """Return the text with its tokens cut where a listed name starts or ends inside one, as in `Lima-Cusco`."""
        if text.came_as_tokens:
            return text
        sentences = [cut_at_names(words, self.names) for words in text.sentences]
        return text._replace(sentences=sentences, tokens=tuple(chain.from_iterable(sentences)))

    def laid_over(
        self, found: list[Found], evidence: list[Evidence], sentences: Sequence[Sentence]
    ) -> tuple[list[Found], list[Evidence]]:
        """Add the listed names to a model's entities, and to its evidence if it has any."""
        if not self:
            return found, evidence
        return self._with_names(found, sentences), evidence and self._with_matches(evidence, sentences)

    def _with_matches(self, evidence: Sequence[Evidence], sentences: Sequence[Sentence]) -> list[Evidence]:
        labels, lengths = Labels(self.names.types).names, list(map(len, sentences))
        bits = match_bits((self.names.matches(s.tokens) for s in sentences), lengths, self.names.types)
        return [
            (sorted({*matches, *(labels[1 + bit] for bit in np.flatnonzero(row[1:]))}), gate)
            for (matches, gate), row in zip(evidence, bits)
        ]

    def _with_names(self, found: Sequence[Found], sentences: Sequence[Sentence]) -> list[Found]:
        """Add the listed names, which replace whatever they overlap.

        Of several types, it takes the networks' or else the first.
        """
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
    """Return the English and Spanish words of the bundled model's vectors."""
    return Vocabulary(open_table(BUNDLED / "spanglish/vectors").words)


_PIECE = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\p{Cf}]*|\X")
_ADDRESS = re.compile(r"\w@\w|://|\w\.[a-z]{2,3}(/|$)")


def cut_at_names(tokens: Sequence[str], names: Gazetteer) -> Sequence[str]:
    """Cut tokens where a listed name starts or ends inside one.

    Links, addresses, handles, hashtags and numbers stay whole.
    """
    pieces = list(map(_pieces, tokens))
    flat = list(chain.from_iterable(pieces))
    if len(flat) == len(tokens):
        return tokens
    starts = list(accumulate(map(len, pieces), initial=0))
    whole = [Match(starts[start], starts[end], types) for start, end, types in names.matches(tokens)]
    edges = {edge for match in keep_longest([*whole, *names.matches(flat)]) for edge in match[:2]}
    return ["".join(flat[start:end]) for start, end in pairwise(sorted({*starts, *edges}))]


@lru_cache(maxsize=100_000)
def _pieces(token: str) -> Sequence[str]:
    plain = fold(token)
    return [token] if plain.isalnum() or token_kind(plain) or _ADDRESS.search(plain) else _PIECE.findall(token)
