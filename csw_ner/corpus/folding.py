"""Reading text as it looks: one form for the many ways in which the same letters can be typed.

It is narrower than NFKC, which would also rewrite `…`, `º` and `™`. Those are characters of their own, which models
know.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

# Joiners and variation selectors are part of an emoji, and joiners are part of the spelling in Arabic and Indic
# scripts.
_MEANINGFUL = r"""
    [\p{Extended_Pictographic}\p{Emoji_Modifier}--[Ⓜℹ]][\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]+
    | \ufe0f\u20e3
    | [\u0600-\u0dff\u1780-\u17ff--\p{Default_Ignorable_Code_Point}][\u200c\u200d]
"""
_INVISIBLE = regex.compile(rf"(?:{_MEANINGFUL})(*SKIP)(*FAIL) | \p{{Default_Ignorable_Code_Point}}", regex.V1 | regex.X)
_STYLED = regex.compile(
    r"[\p{dt=Font}\p{dt=Wide}\p{dt=Narrow}\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}Ⓐ-ⓩ🄰-🅉ﬀ-ﬆ]"
)
_SMALL_CAPITALS = str.maketrans("ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ", "abcdefghijklmnopqrstuvwyz")
_PLAIN = re.compile("[\0-\xac\xae-\u017f\u2010-\u2027\u2600-\u27bf\U0001f300-\U0001faff]*")
# The limit is that of Unicode's stream-safe text. It keeps normalization linear.
_CLUSTER = regex.compile(r"(?s).[\p{M}\p{Default_Ignorable_Code_Point}\u1160-\u11ff\uff9e\uff9f]{0,30}")


def is_plain(text: str) -> bool:
    """Whether the text needs no folding, by a quick test that most text passes."""
    return text.isascii() or _PLAIN.fullmatch(text) is not None


def fold(text: str) -> str:
    """Return the text with accents composed, styled letters made plain, and invisible marks removed."""
    return text if is_plain(text) else "".join(map(_fold_cluster, _CLUSTER.findall(text)))


def folded_clusters(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each visible character with its marks, folded, and its offsets in `text`."""
    for match in _CLUSTER.finditer(text):
        if folded := _fold_cluster(match[0]):
            start, end = match.span()
            while _fold_cluster(text[start : end - 1]) == folded:
                end -= 1
            yield folded, start, end


@lru_cache(maxsize=20_000)
def _fold_cluster(cluster: str) -> str:
    return unicodedata.normalize("NFC", _STYLED.sub(_plain, _INVISIBLE.sub("", cluster)).translate(_SMALL_CAPITALS))


def _plain(styled: regex.Match) -> str:
    plain = unicodedata.normalize("NFKC", styled[0])
    return styled[0] if " " in plain else plain  # a few Arabic ligatures are whole phrases


_LINK_OR_ESCAPE = re.compile(r"https?://\S+|& ?(?:amp|lt|gt|quot) ?;")
_NEITHER_LETTER_NOR_DIGIT = regex.compile(r"[^\p{L}\p{M}\p{N}]|\ufe0f")


def text_key(words: Iterable[str]) -> str:
    """Return the key by which texts are compared: their letters and digits, without links.

    A text that has none is compared whole.
    """
    text = fold(" ".join(words)).casefold()
    return _NEITHER_LETTER_NOR_DIGIT.sub("", _LINK_OR_ESCAPE.sub("", text)) or "".join(text.split())
