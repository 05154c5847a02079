"""Tag schemes, as pure functions. IO, IOB1, BIO, BIOES, BMES and BILOU all give spans; output is always BIO."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from csw_ner.corpus.folding import fold

OUTSIDE = "O"
ANY_TYPE = "?"

_PREFIXED = re.compile(r"(?P<prefix>[BIESLUM])[-_](?P<label>\S+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>\S+)[-_](?P<prefix>[BIESLU])")
_AS_BIOES = {"L": "E", "U": "S", "M": "I"}


class Span(NamedTuple):
    """An entity over the tokens from `start` up to, and without, `end`.

    Example:
        Sentence(["a", "Lima"], ["O", "B-LOC"]).spans()  # [Span(start=1, end=2, label="LOC")]
    """

    start: int
    end: int
    label: str


@lru_cache(maxsize=4096)
def parse_tag(text: str, outside: str = OUTSIDE) -> str | None:
    """Return the usual spelling of a tag (`b_per` is `B-per`, `U-LOC` is `S-LOC`), or None if it is not one."""
    text = fold(text).strip()
    if text.upper() in (
        OUTSIDE,
        *map(str.strip, outside.upper().split(",")),
    ):  # our own output says O, whatever the corpus does
        return OUTSIDE
    match = _PREFIXED.fullmatch(text) or _SUFFIXED.fullmatch(text)
    if match is None:
        return None
    prefix = match["prefix"].upper()
    return f"{_AS_BIOES.get(prefix, prefix)}-{match['label']}"


def spans_from_tags(tags: Sequence[str], *, strict: bool = False) -> list[Span]:
    """Read entities as conlleval does: a stray `I-` opens one. With `strict`, it opens none."""
    spans = []
    start, label = 0, None
    for position, tag in enumerate([*tags, OUTSIDE]):
        prefix = tag[0]
        if not (prefix in "IE" and tag[2:] == label):
            if label is not None:
                spans.append(Span(start, position, label))
            opens = prefix in "BS" or (prefix in "IE" and not strict)
            start, label = position, tag[2:] if opens else None
        if prefix in "ES" and label is not None:
            spans.append(Span(start, position + 1, label))
            label = None
    return spans


def tags_from_spans(spans: Iterable[Span], length: int) -> tuple[str, ...]:
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tuple(tags)


def is_open(entity_type: str) -> bool:
    """Whether a type leaves the choice open: `?` is a name of any type, and `?PROD|TITLE|O` is one of those three."""
    return entity_type.startswith(ANY_TYPE)


def choices_of(entity_type: str) -> list[str]:
    """Return the types that a type stands for: itself, or an open type's choices, of which `?` has none."""
    if not is_open(entity_type):
        return [entity_type]
    return [name for name in entity_type.removeprefix(ANY_TYPE).split("|") if name]
