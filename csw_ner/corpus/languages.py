"""Which language each word is in, and how much a corpus mixes them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from csw_ner.corpus.sentence import Sentence

NOT_LANGUAGES = {"other", "ne", "ambiguous", "mixed", "fw", "unk", "eng&spa", "univ", "acro", "undef", "rest"}
"""The ids that LinCE and the ICON tasks give to names, punctuation and words of no one language."""

_SCRIPT_NAMES = {"CJK": "Han", "IDEOGRAPHIC": "Han", "MASCULINE": "Latin", "FEMININE": "Latin"}


@dataclass(frozen=True)
class Mixing:
    source: str
    """`language ids`, or `scripts` where the corpus has none."""
    shares: dict[str, float]
    """Of the words that have a language, from the commonest language down."""
    mixed_share: float
    """Of the sentences that have more than one."""
    code_mixing_index: float
    """Das and Gambäck's (2014), from 0 to 100: the share of words outside their sentence's main language, averaged."""


def measure_mixing(sentences: Sequence[Sentence]) -> Mixing:
    counts = [Counter(filter(None, word_languages(sentence))) for sentence in sentences]
    total: Counter[str] = Counter()
    for own in counts:
        total.update(own)
    indexes = [1 - max(own.values()) / own.total() if own else 0.0 for own in counts]
    return Mixing(
        source=language_source(sentences),
        shares={name: count / total.total() for name, count in total.most_common()},
        mixed_share=sum(len(own) > 1 for own in counts) / len(counts),
        code_mixing_index=100 * sum(indexes) / len(indexes),
    )


def language_source(sentences: Sequence[Sentence]) -> str:
    return "language ids" if any(sentence.languages for sentence in sentences) else "scripts"


def word_languages(sentence: Sentence) -> list[str | None]:
    """Return each word's language, by its id or else by its script.

    Links, handles and hashtags are Latin whatever the language.
    """
    if sentence.languages is not None:
        return [None if name.lower() in NOT_LANGUAGES else name or None for name in sentence.languages]
    return [None if token.startswith(("http", "@", "#")) else script_of(token) for token in sentence.tokens]


@lru_cache(maxsize=100_000)
def script_of(token: str) -> str | None:
    """Return the script of the token's first letter, if it has one."""
    letter = next(filter(str.isalpha, unicodedata.normalize("NFKC", token)), None)
    first_word = unicodedata.name(letter, "").partition(" ")[0] if letter else ""
    return _SCRIPT_NAMES.get(first_word, first_word.title()) or None
