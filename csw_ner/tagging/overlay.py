"""Lists of names and regular expressions that are laid over the networks' entities."""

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
from csw_ner.tagging.finding import Findings
from csw_ner.tagging.patterns import Pattern, cut_at, find_matches, on_tokens
from csw_ner.tagging.texts import SplitText


@dataclass(frozen=True, eq=False)
class Overlay:
    names: Gazetteer = field(default_factory=Gazetteer)
    fuzzy: bool = False
    patterns: tuple[Pattern, ...] = ()

    def __bool__(self) -> bool:
        return bool(len(self.names) or self.patterns)

    @property
    def types(self) -> list[str]:
        return [*self.names.types, *(pattern.label for pattern in self.patterns)]

    def prepare(self, text: SplitText, where: str, may_cut: bool) -> SplitText:
        """Return the text with its patterns' matches. Tokens are cut where a match or a name ends inside one."""
        may_cut = may_cut and not text.came_as_tokens
        if may_cut and len(self.names):
            text = text.with_sentences([cut_at_names(words, self.names) for words in text.sentences])
        if not (matches := find_matches(self.patterns, text.text, where)):
            return text
        text = cut_at(matches, text) if may_cut else text
        return text._replace(matches=on_tokens(matches, text))

    def laid_over(self, findings: Findings, texts: Sequence[SplitText], sentences: Sequence[Sentence]) -> Findings:
        """Add the listed names to a model's findings, and then the matches. Each replaces whatever it overlaps."""
        entities, evidence = findings.entities, findings.evidence
        if len(self.names):
            entities = _replacing(entities, self._listed(entities, sentences))
            evidence = evidence and self._with_matches(evidence, sentences)
        if self.patterns:
            firsts = accumulate((len(text.tokens) for text in texts), initial=0)
            matched = [
                Found(n + s.start, n + s.end, s.label, 1.0) for n, text in zip(firsts, texts) for s in text.matches
            ]
            entities = _replacing(entities, matched)
        return findings._replace(entities=entities, evidence=evidence)

    def _with_matches(self, evidence: Sequence[Evidence], sentences: Sequence[Sentence]) -> list[Evidence]:
        labels, lengths = Labels(self.names.types).names, list(map(len, sentences))
        bits = match_bits((self.names.matches(s.tokens) for s in sentences), lengths, self.names.types)
        return [
            (sorted({*matches, *(labels[1 + bit] for bit in np.flatnonzero(row[1:]))}), gate)
            for (matches, gate), row in zip(evidence, bits)
        ]

    def _listed(self, found: Sequence[Found], sentences: Sequence[Sentence]) -> list[Found]:
        """Return the listed names. One with several types takes the model's, or else the first."""
        guessed = {(entity.start, entity.end): entity.label for entity in found}
        listed = []
        for first, sentence in zip(accumulate(map(len, sentences), initial=0), sentences):
            for start, end, types, score, name in self._matches(sentence.tokens):
                place, types = (first + start, first + end), [kind for kind in types if kind != OUTSIDE]
                listed.append(Found(*place, guessed[place] if guessed.get(place) in types else types[0], score, name))
        return listed

    def _matches(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, Sequence[str], float, tuple[str, ...]]]:
        if not self.fuzzy:
            return (
                (*match, 1.0, tuple(tokens[match.start : match.end])) for match in self.names.longest_matches(tokens)
            )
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
        return Overlay, (self.names, self.fuzzy, self.patterns)


def _replacing(old: Sequence[Found], new: Sequence[Found]) -> list[Found]:
    taken = {word for entity in new for word in range(entity.start, entity.end)}
    return sorted([*new, *(entity for entity in old if taken.isdisjoint(range(entity.start, entity.end)))])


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
