"""Replacements for tokens. They feed a network; output keeps the original tokens."""

import re
from collections.abc import Collection

_URL = re.compile(r"(?i)(?:https?://|www\.)\S+")
_HASHTAG = re.compile(r"#\w\S*")
_HANDLE = re.compile(r"@\w+")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,:/]\d+)*")
KINDS = {"link": _URL, "hashtag": _HASHTAG, "handle": _HANDLE, "number": _NUMBER}
NORMALIZED_KINDS = ("link", "hashtag", "number")
PLACEHOLDERS = {"link": "http", "handle": "@user"}
_APOSTROPHES = str.maketrans("", "", "'’′´`")

_EYES, _NOSE = r">?[:=]", r"[-o^]?"
_EMOTICONS = {
    meaning: re.compile(pattern)
    for meaning, pattern in {
        "<smile>": rf"{_EYES}'?{_NOSE}[)\]}}3]+|[(\[]+{_NOSE}[:=]|\^[._-]*\^",
        "<laugh>": rf"{_EYES}'?{_NOSE}D+|[xX]D+",
        "<wink>": rf";{_NOSE}[)\]DPp]+|\(+{_NOSE};",
        "<sad>": rf"{_EYES}'?{_NOSE}[(\[{{]+|[)\]]+{_NOSE}'?[:=]|D:|T[._]+T",
        "<tongue>": rf"{_EYES}{_NOSE}[pP]+",
        "<surprise>": rf"{_EYES}-?[oO]+|[oO][._]+[oO]",
        "<annoyed>": rf"{_EYES}{_NOSE}[/\\|sS]|-[._]+-|>[._]+<|\._+\.",
        "<kiss>": rf"{_EYES}{_NOSE}\*+",
        "<heart>": r"(?:<+3+)+",
        "<heartbreak>": r"</3+",
    }.items()
}


def token_kind(token: str) -> str | None:
    """Return `link`, `hashtag`, `handle` or `number`, if it is one of those."""
    return None if token.isalpha() else next((kind for kind, shape in KINDS.items() if shape.fullmatch(token)), None)


def placeholder(token: str, kept_token_kinds: Collection[str] = ()) -> str:
    """Replace a link or a handle by one short word, since each would cost a transformer ten subwords."""
    kind = token_kind(token)
    return PLACEHOLDERS[kind] if kind in PLACEHOLDERS and kind not in kept_token_kinds else token


def normalize(token: str, kept_token_kinds: Collection[str] = ()) -> str:
    """Replace a token as in section 2.4.1 of the 2018 paper, unless it is of a kind that is kept."""
    if token.isalpha() and token[-1] != "D":
        return token
    if (kind := token_kind(token)) in NORMALIZED_KINDS:
        return token if kind in kept_token_kinds else "<url>" if kind == "link" else f"<{kind}>"
    for meaning, pattern in _EMOTICONS.items():
        if pattern.fullmatch(token):
            return meaning
    return token.translate(_APOSTROPHES) or token
