"""Which language each word is in, and how much a corpus mixes them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, groupby

from csw_ner.corpus.sentence import Sentence

NOT_LANGUAGES = {
    "other",
    "ne",
    "ambiguous",
    "mixed",
    "mix",
    "fw",
    "foreign",
    "unk",
    "eng&spa",
    "univ",
    "acro",
    "undef",
    "rest",
}
"""The ids that LinCE, GUA-SPA and the ICON tasks give to names, punctuation and words of no one language."""
# ISO 639-1, and the three-letter codes of the usual code-switched corpora.
_CODES = (
    "aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en eo "
    "es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu ja jv ka "
    "kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne ng "
    "nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su "
    "sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu "
    "eng spa hin ara msa arz egy fra deu tur zho nep ben tam tel mal kan mar urd grn por rus ind tgl swa"
)
_LANGUAGE_ID = re.compile(rf"(?i)lang\d|({'|'.join([*_CODES.split(), *NOT_LANGUAGES])})([-_+]\w+)*")
MOST_IDS = 50
_LEAST_SHARE_OF_OTHER_SCRIPTS = 0.05
UNKNOWN = "unknown"
NAME_ID = "ne"

_SCRIPT_NAMES = {"CJK": "Han", "IDEOGRAPHIC": "Han", "MASCULINE": "Latin", "FEMININE": "Latin"}


@dataclass(frozen=True)
class Mixing:
    source: str
    """`language ids`; `scripts`, if the corpus has no ids and mixes scripts; or else `unknown`."""
    shares: dict[str, float]
    """Each language's share of the words that have one, from the commonest language down."""
    mixed_share: float | None
    """The share of the sentences that have more than one language."""
    code_mixing_index: float | None
    """Das and Gambäck's (2014), from 0 to 100: the share of words outside their sentence's main language, averaged."""


def are_language_ids(column: Sequence[str]) -> bool:
    """Whether a column holds language ids: a few values, of which nine in ten are codes such as `gn` or `ar_dz`."""
    counts = Counter(column)
    known = sum(count for value, count in counts.items() if _LANGUAGE_ID.fullmatch(value))
    return len(counts) <= MOST_IDS and known >= 0.9 * len(column)


def has_language_ids(sentence: Sentence) -> bool:
    """Whether every word has an id, so that the sentence can teach a model its languages."""
    return bool(sentence.languages) and all(len(name.split()) == 1 and name != "_" for name in sentence.languages or ())


def rename_ids(sentences: Sequence[Sentence], new_names: Mapping[str, str]) -> list[Sentence]:
    return [
        replace(s, languages=s.languages and [new_names.get(name, name) for name in s.languages]) for s in sentences
    ]


def with_languages_as_tags(sentence: Sentence) -> Sentence:
    """Return the sentence with each run of one language as an entity, for code that records or compares entities."""
    runs = groupby(sentence.languages or ())
    tags = [f"{'I' if place else 'B'}-{name}" for _, run in runs for place, name in enumerate(run)]
    return Sentence(sentence.tokens, tags)


def measure_mixing(sentences: Sequence[Sentence]) -> Mixing:
    if language_source(sentences) == UNKNOWN:
        return Mixing(UNKNOWN, {}, None, None)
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
    """Say how languages can be told. Romanised text has a few words in another script, which tell nothing."""
    if any(sentence.languages for sentence in sentences):
        return "language ids"
    scripts = Counter(filter(None, chain.from_iterable(map(word_languages, sentences))))
    others = scripts.total() - max(scripts.values(), default=0)
    return "scripts" if others > _LEAST_SHARE_OF_OTHER_SCRIPTS * scripts.total() else UNKNOWN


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
