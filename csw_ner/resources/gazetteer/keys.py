"""The form in which names and text are compared.

A key does not depend on how the text was tokenized: `McDonald's` and `McDonald`, `'s` both give
`mcdonald ' s `. Every piece ends with a space, so a match cannot stop inside a word.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, repeat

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

KEY_VERSION = 2
"""Version 2 also undoes HTML escapes, and folds the marks and the forms of letters below."""
_ESCAPE = re.compile(r"&(amp|lt|gt|quot|apos|#\d+);")
# What writers leave out at will: Arabic's tatweel, vowel marks and hamza, Hebrew's points, the nukta of Indic scripts,
# Greek's accents, and the stress on Cyrillic vowels.
_OPTIONAL_MARK = regex.compile(
    r"[\u0640\u064b-\u065f\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u093c\u09bc\u0a3c\u0abc\u0b3c]"
    r"|(?<=\p{Greek}\p{M}*)[\u0300-\u036f]|(?<=[аеиоуыэюя])\u0301"
)
_OTHER_FORMS = str.maketrans("đðłøħŧ\u0671\u0649\u064a\u0629\u0901", "ddloht\u0627\u06cc\u06cc\u0647\u0902")


def name_key(name: str, version: int = KEY_VERSION) -> str:
    """Return a name's key. An index keeps to the `version` of the keys that it was built with."""
    folded = fold(html.unescape(name) if version > 1 and _ESCAPE.search(name) else name).casefold()
    if _PLAIN_WORDS.fullmatch(folded):
        return folded + " "
    if not folded.isascii():
        decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", folded).translate(_LOOK_ALIKES))
        bare = _LATIN_ACCENT.sub("", decomposed.casefold())
        if version > 1:
            bare = _LATIN_ACCENT.sub("", _OPTIONAL_MARK.sub("", bare).translate(_OTHER_FORMS))
        folded = unicodedata.normalize("NFC", bare)
    return "".join(piece + " " for piece in _PIECE.findall(folded))


@lru_cache(maxsize=200_000)
def token_key(token: str, version: int = KEY_VERSION) -> str:
    """Return a token's key. It is never empty, so that an invisible token still holds its place."""
    return name_key(token, version) or "\x1f "


def token_keys(tokens: Sequence[str], version: int) -> list[str]:
    """Return each token's key. Of an HTML escape that was split, as in `&`, `amp`, `;`, only the first has one."""
    keys = list(map(token_key, tokens, repeat(version)))
    for place in range(len(tokens)) if version > 1 and "&" in tokens else ():
        if (
            tokens[place] == "&"
            and _ESCAPE.fullmatch(escape := "".join(tokens[place : place + 3]))
            and keys[place + 2 :]
        ):
            keys[place : place + 3] = token_key(escape, version), "", ""
    return keys


def is_script_boundary(left: str, right: str) -> bool:
    """Whether two tokens' keys may be one word that the tokenizer split, as `LG` and `전자` are."""
    if not (left and right) or (left.isascii() and right.isascii()):
        return False
    return SCRIPT_BOUNDARY.match(left[:-1] + right, len(left) - 1) is not None


def keys_of(tokens: Sequence[str], version: int) -> list[str]:
    """Return the keys that a name with these tokens may have: apart, and joined where the script changes."""
    keys = list(filter(None, token_keys(tokens, version)))
    joined = [left[:-1] if is_script_boundary(left, right) else left for left, right in pairwise(keys)]
    return list(dict.fromkeys(["".join(keys), "".join(joined + keys[-1:])]))
