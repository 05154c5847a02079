"""Replacements for tokens. They feed a network; output keeps the original tokens."""

import re

_URL = re.compile(r"(?i)(?:https?://|www\.)\S+")
_HASHTAG = re.compile(r"#\w\S*")
_HANDLE = re.compile(r"@\w+")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,:/]\d+)*")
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


def placeholder(token: str) -> str:
    """One short word for any link or handle, each of which would cost a transformer ten subwords."""
    return "http" if _URL.fullmatch(token) else "@user" if _HANDLE.fullmatch(token) else token


def normalize(token: str) -> str:
    """Section 2.4.1 of the 2018 paper."""
    if token.isalpha() and token[-1] != "D":
        return token
    if _URL.fullmatch(token):
        return "<url>"
    if _HASHTAG.fullmatch(token):
        return "<hashtag>"
    if _NUMBER.fullmatch(token):
        return "<number>"
    for meaning, pattern in _EMOTICONS.items():
        if pattern.fullmatch(token):
            return meaning
    return token.translate(_APOSTROPHES) or token
