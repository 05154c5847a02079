"""The ARK tweet tokenizer, with offsets, and repaired for text that is not English."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import regex
import twokenize

TokenizerName = Literal["tweet", "whitespace"]

# twokenize takes quadratic time on a run without spaces, so it never gets more than this at once.
_LONGEST_RUN = 120

# Most runs are a word, a handle, a hashtag or a short link, which the rules below would leave whole.
_WHOLE = re.compile(r"[@#]?[A-Za-z0-9À-ÖØ-öø-ÿ]+|@\w+|https?://t\.co/[A-Za-z0-9]+", re.ASCII)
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
    | [，。、！？；：（）《》「」،؛؟।॥]
    | [#@][\w--{_EMOJI}--[\ufe0f]]+(*SKIP)(*FAIL)
    | \p{{Han}}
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
    """Split text into tokens with their offsets.

    Args:
        text: Any text.
        tokenizer: `tweet` splits as the CALCS corpus is split, and `whitespace` at whitespace alone.

    Returns:
        The tokens in order, each with its `text`, `start` and `end`. Only whitespace is left out.

    Example:
        [token.text for token in tokenize("¿Viste a Messi?")]  # ["¿", "Viste", "a", "Messi", "?"]
    """
    words = split_words(text, tokenizer)
    return [Token(word, start, start + len(word)) for word, start in zip(words, word_starts(text, words))]


def split_words(text: str, tokenizer: TokenizerName) -> list[str]:
    runs = text.replace("\u180e", " ").split()  # twokenize takes the Mongolian vowel separator for a space
    if tokenizer == "whitespace":
        return runs
    words: list[str] = []
    for run in runs:
        if (run.isascii() and run.isalnum()) or _WHOLE.fullmatch(run):
            words.append(run)
        else:
            words += _split_run(run)
    return words


def word_starts(text: str, words: Iterable[str]) -> list[int]:
    """Where each of the text's words starts."""
    starts, position = [], 0
    for word in words:
        position = text.index(word, position)
        starts.append(position)
        position += len(word)
    return starts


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
    if not run:
        return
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
