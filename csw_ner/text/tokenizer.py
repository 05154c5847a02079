"""The ARK tweet tokenizer, with offsets, and repaired for text that is not English."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import regex
import twokenize

TokenizerName = Literal["tweet", "whitespace"]

# twokenize takes quadratic time on a run without spaces, so it never gets more than this at once.
_LONGEST_RUN = 120

_RUN = regex.compile(r"[^\s\x1c-\x1f\u180e]+")
_LINK = regex.compile(r"(?i)(?:https?://|www\.)\S*[\w/]")
# Emoji variation selectors and the keycap are marks, but belong to symbols.
_WORD_CHARACTER = r"[[\p{L}\p{M}\p{Nd}]--[\ufe00-\ufe0f\u20e3]]"
_FOREIGN_LETTER = regex.compile(rf"[{_WORD_CHARACTER}--[\x00-\x7fツಠʘσノﾉヽƪʃ]]", regex.V1)
_EMOJI = r"[[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\p{Co}]--[©®™]]"
_APART = regex.compile(
    rf"""
    \ufe0f?{_EMOJI}(?:{_EMOJI}|[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f])*
    | [¿¡]+
    | :'[()]+
    | [，。、！？；：（）《》「」،؛؟]
    | (?<![#@]\w*)\p{{Han}}
    """,
    regex.V1 | regex.VERBOSE,
)
_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’′]t|['’′´](?:ve|ll|d|re|s|m|all))(?!\w)")
_EDGES = regex.compile(r"([(\[{«“\"]*)(\w.*?)([)\]}»”\"!?.,:;…]*)")


class Token(NamedTuple):
    """A token and its half-open offsets: `text[start:end]` is the token."""

    text: str
    start: int
    end: int


def tokenize(text: str, tokenizer: TokenizerName = "tweet") -> list[Token]:
    """Split text as the CALCS corpus is split, or at whitespace alone."""
    tokens = []
    for match in _RUN.finditer(text):
        run, start = match[0], match.start()
        for piece in (run,) if tokenizer == "whitespace" or (run.isascii() and run.isalnum()) else _split_run(run):
            tokens.append(Token(piece, start, start := start + len(piece)))
    return tokens


@lru_cache(maxsize=100_000)
def _split_run(run: str) -> tuple[str, ...]:
    """The tokens of a run without spaces. Joined, they give the run again."""
    pieces: list[str] = []
    position = 0
    for match in _APART.finditer(run):
        pieces += _ark_tokens(run[position : match.start()])
        pieces.append(match[0])
        position = match.end()
    return (*pieces, *_ark_tokens(run[position:]))


def _ark_tokens(run: str) -> Iterator[str]:
    if len(run) > _LONGEST_RUN:
        link = _LINK.match(run)
        rest = run[link.end() :] if link else run
        if link:
            yield link[0]
        for start in range(0, len(rest), _LONGEST_RUN):
            yield from _ark_tokens(rest[start : start + _LONGEST_RUN])
        return
    # twokenize knows only ASCII letters, so it splits a copy with a stand-in for each of the others.
    # The leading space lets it see abbreviations such as R.I.P at the start.
    position = 0
    for token in twokenize.simpleTokenize(" " + _FOREIGN_LETTER.sub("q", run)):
        for part in token.split():
            yield from _split_clitic(run[position : (position := position + len(part))])


def _split_clitic(token: str) -> Iterator[str]:
    """`don't` is `do` and `n't`. twokenize also leaves punctuation stuck in `(Ana's)` and `Ana)?`."""
    may_split = token[0] in "([{«“" or token[-1] in ")]}»”" or any(mark in token for mark in "'’′´")
    edges = _EDGES.fullmatch(token) if may_split else None
    if edges is None:
        yield token
        return
    before, word, after = edges.groups()
    clitic = _CLITIC.search(word)
    parts = (word[: clitic.start()], clitic[0], word[clitic.end() :]) if clitic else (word,)
    yield from filter(None, (before, *parts, *(twokenize.tokenize(after) if after else ())))
