"""Finding listed names as people mistype them: joined or split, in the plural, with n for ñ, or with one typo."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex
from rapidfuzz.distance import OSA

from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError
from csw_ner.limits import MAX_FUZZY_NAMES
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.gazetteer.keys import name_key, token_key

# Ranks in a list of words that starts with the commonest.
_VERY_COMMON, _COMMON = 10_000, 100_000

# The fewest letters that a name needs, to be matched through such a change.
_FOR_A_PLURAL, _FOR_A_TYPO, _FOR_COMMON_WORDS, _FOR_A_TYPO_AMONG_COMMON_WORDS = 4, 5, 7, 9

_SPACING = re.compile(r"[ \-'.:/_!,]")
_JOINERS = ("- ", "' ", ": ")
_NUMBER = re.compile(r"\d+")
_LENGTHENED = re.compile(r"(\w)(?=\1+$)")
_LETTERS = regex.compile(r"[\p{L}\p{M}]{1,31}")
_WORD = regex.compile(r"(?![ivx]+$)[\p{L}\p{M}]{3,30}")
"""What a typo may fall in. In a number, a Roman numeral or a code such as XR, another character is another name."""

_EXACT, _PLURAL, _TYPO = "exact", "plural", "typo"


class FuzzyMatch(NamedTuple):
    """The tokens from `start` up to `end` stand for the listed name whose words are `name`."""

    start: int
    end: int
    name: tuple[str, ...]
    score: float
    """1 minus the edit distance between the two, as a share of the longer."""


class Vocabulary:
    """What is a word in its own right, and so no mistyped name. `words` starts with the commonest."""

    def __init__(self, words: Sequence[str]) -> None:
        self._ranks: dict[str, int] = {}
        self._ordinary: set[str] = set()
        for rank, word in enumerate(words[:_COMMON]):
            if self._ranks.setdefault(letters := _letters(name_key(word)), rank) == rank and word.islower():
                self._ordinary.add(letters)

    def is_common(self, letters: str) -> bool:
        return letters in self._ranks

    def is_ordinary(self, letters: str, among: int = _COMMON) -> bool:
        """Whether it is common, and more so in lower case than with a capital."""
        return letters in self._ordinary and self._ranks[letters] < among


class FuzzyIndex:
    """A name is known by its letters and digits. Each token is read as itself, or as a listed word one edit away."""

    def __init__(self, names: Gazetteer, vocabulary: Vocabulary) -> None:
        if len(names) > MAX_FUZZY_NAMES:
            raise InputError(f"--fuzzy takes up to {MAX_FUZZY_NAMES:,} names, and these lists have {len(names):,}.")
        self._exact, self._vocabulary = names, vocabulary
        self._names: dict[str, list[str]] = defaultdict(list)
        self._openings: set[str] = set()
        self._words: set[str] = set()
        for key in names.name_keys():
            words = list(filter(None, map(_letters, (key if key.isascii() else name_key(key)).split())))
            self._names["".join(words)].append(key)
            self._openings.update(accumulate(words))
            self._words.update(words)
        self._by_deletion = defaultdict(list)
        for word in filter(_WORD.fullmatch, self._words):
            for shorter in _deletions(word):
                self._by_deletion[shorter].append(word)
        self._readings = lru_cache(maxsize=200_000)(self._readings_of)

    def longest_matches(self, tokens: Sequence[str]) -> list[FuzzyMatch]:
        """Return the exact and the loose matches.

        Of those that overlap, the one with the most letters in common with its name wins.
        """
        found = [
            FuzzyMatch(start, end, tuple(tokens[start:end]), 1.0)
            for start, end, types in self._exact.matches(tokens)
            if types != (OUTSIDE,)
        ]
        readings = list(map(self._readings, tokens))
        for start, first in enumerate(readings):
            if first and first[0][0]:
                found += self._from(start, tokens, readings)
        taken: set[int] = set()
        kept = []
        for match in sorted(found, key=lambda m: (-m.score * len(name_key(" ".join(m.name))), -m.score, m)):
            if taken.isdisjoint(words := range(match.start, match.end)):
                taken.update(words)
                kept.append(match)
        return sorted(kept)

    def _readings_of(self, token: str) -> list[tuple[str, str]]:
        """Return the ways to read a token, with its own letters first.

        A link, a handle or a comma has no reading, and so ends any name.
        """
        key = token_key(token)
        letters = _letters(key)
        if token.startswith(("@", "#", "http")) or not (letters or key in _JOINERS):
            return []
        readings = {letters: _EXACT}
        for other in _singular_or_plural(letters):
            if other in self._words or other in self._names:
                readings.setdefault(other, _PLURAL)
        is_everyday = any(
            self._vocabulary.is_ordinary(form, _VERY_COMMON) for form in (letters, _LENGTHENED.sub("", letters))
        )
        if _LETTERS.fullmatch(letters) and not is_everyday:
            for word in sorted(
                {word for shorter in _deletions(letters) for word in self._by_deletion.get(shorter, ())}
            ):
                if OSA.distance(letters, word, score_cutoff=1) == 1:
                    readings.setdefault(word, _TYPO)
        return list(readings.items())

    def _from(
        self, start: int, tokens: Sequence[str], readings: Sequence[list[tuple[str, str]]]
    ) -> Iterator[FuzzyMatch]:
        waiting, seen = [("", start, _EXACT)], set()
        while waiting:
            opening, place, change = state = waiting.pop()
            if state in seen:  # many ways of joining the tokens lead to one state
                continue
            seen.add(state)
            own = readings[place] if place < len(tokens) else []
            steps = [(letters, 1, kind) for letters, kind in (own if change == _EXACT else own[:1])]
            # One word of the name may have been typed as two, with or without a hyphen between.
            for count in (2, 3):
                parts = readings[place : place + count]
                if len(parts) == count and all(parts) and parts[0][0][0] and parts[-1][0][0]:
                    steps.append(("".join(part[0][0] for part in parts), count, _EXACT))
            for letters, count, kind in steps:
                if (longer := opening + letters) in self._openings:
                    changed = change if kind == _EXACT else kind
                    waiting.append((longer, place + count, changed))
                    if letters and longer in self._names:
                        typed = [own[0][0] for own in readings[start : place + count]]
                        if self._is_plausible(longer, list(filter(None, typed)), changed):
                            yield self._match(start, tokens[start : place + count], longer)

    def _is_plausible(self, name: str, typed: Sequence[str], change: str) -> bool:
        """Whether a loose match is likely to be meant.

        The shorter the name, and the more ordinary the words, the likelier it is that they mean something else.
        """
        known = self._vocabulary
        if len(typed) == 1:
            if change == _TYPO:
                return len(name) >= _FOR_A_TYPO and not known.is_common(typed[0])
            return len(name) >= _FOR_A_PLURAL and not known.is_ordinary(typed[0])
        if change == _TYPO:
            return len(name) >= (_FOR_A_TYPO_AMONG_COMMON_WORDS if all(map(known.is_common, typed)) else _FOR_A_TYPO)
        return len(name) >= _FOR_COMMON_WORDS or not all(map(known.is_ordinary, typed))

    def _match(self, start: int, tokens: Sequence[str], name: str) -> FuzzyMatch:
        typed = "".join(map(token_key, tokens)).strip()
        score, key = min((-OSA.normalized_similarity(typed, key.strip()), key) for key in self._names[name])
        return FuzzyMatch(start, start + len(tokens), tuple(key.split()), -score)


def _letters(key: str) -> str:
    """Return a key without its spacing. A mark follows each number, so that 1 5 and 1.5 are not 15."""
    return _SPACING.sub("", _NUMBER.sub(r"\g<0>|", key)).replace("ñ", "n")


def _singular_or_plural(letters: str) -> tuple[str, ...]:
    """Return the forms with and without a plural ending. After a number, an s makes another model: a 6s is no 6."""
    if letters.rstrip("es").endswith("|"):
        return ()
    return letters.removesuffix("s"), letters.removesuffix("es"), letters + "s" * (len(letters) > 2)


def _deletions(word: str) -> set[str]:
    """Return the word and all its one-letter deletions. Two words one edit apart share one of them (Garbe's method)."""
    return {word, *(word[:place] + word[place + 1 :] for place in range(len(word)))}
