"""Telling when two texts are the same, though they were split, cased or typed differently."""

import re
from collections.abc import Iterable

import regex

from csw_ner.text.folding import fold

_LINK_OR_ESCAPE = re.compile(r"https?://\S+|& ?(?:amp|lt|gt|quot) ?;")
_NEITHER_LETTER_NOR_DIGIT = regex.compile(r"[^\p{L}\p{M}\p{N}]|\ufe0f")


def text_key(words: Iterable[str]) -> str:
    """Its letters and digits, less any links. A text that has none is compared whole."""
    text = fold(" ".join(words)).casefold()
    return _NEITHER_LETTER_NOR_DIGIT.sub("", _LINK_OR_ESCAPE.sub("", text)) or "".join(text.split())
