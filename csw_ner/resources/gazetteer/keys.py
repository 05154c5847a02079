"""The form in which names and text are compared.

A key does not depend on how the text was tokenized: `McDonald's` and `McDonald`, `'s` both give
`mcdonald ' s `. Every piece ends with a space, so a match cannot stop inside a word.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from csw_ner.corpus.folding import fold
from csw_ner.corpus.tokenizer import SCRIPT_BOUNDARY

# Accents on Latin letters go, as name lists and tweets often lack them. The ñ is a letter of its own.
_LATIN_ACCENT = regex.compile(r"(?<=[a-z][\u0300-\u036f]*)(?!(?<=n)\u0303)[\u0300-\u036f]")
_LOOK_ALIKES = str.maketrans(
    {"’": "'", "´": "'", "‘": "'", "–": "-", "ı": "i", "ё": "е", "ي": "ی", "ك": "ک", "\u200c": " "}
)
_PIECE = regex.compile(r"\p{Han}|n't\b|(?:(?!n't\b)[\w--\p{Han}])+|[^\w\s\p{Cf}\p{Cc}\p{Cs}]", regex.V1)
_PLAIN_WORDS = re.compile(r"[a-z0-9]+(?: [a-z0-9]+)*")


def name_key(name: str) -> str:
    folded = fold(name).casefold()
    if _PLAIN_WORDS.fullmatch(folded):
        return folded + " "
    if not folded.isascii():
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", folded).translate(_LOOK_ALIKES))
        folded = unicodedata.normalize("NFC", _LATIN_ACCENT.sub("", decomposed.casefold()))
    return "".join(piece + " " for piece in _PIECE.findall(folded))


@lru_cache(maxsize=200_000)
def token_key(token: str) -> str:
    """Return a token's key. It is never empty, so that an invisible token still holds its place."""
    return name_key(token) or "\x1f "


def is_script_boundary(left: str, right: str) -> bool:
    """Whether two tokens' keys may be one word that the tokenizer split, as `LG` and `전자` are."""
    if left.isascii() and right.isascii():
        return False
    return SCRIPT_BOUNDARY.match(left[:-1] + right, len(left) - 1) is not None


def keys_of(tokens: Sequence[str]) -> list[str]:
    """Return the keys that a name with these tokens may have: apart, and joined where the script changes."""
    keys = list(map(token_key, tokens))
    joined = [left[:-1] if is_script_boundary(left, right) else left for left, right in pairwise(keys)]
    return list(dict.fromkeys(["".join(keys), "".join(joined + keys[-1:])]))
