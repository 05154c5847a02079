"""Splitting raw text into sentences and tokens. The tokenizer is ARK's, repaired for text that is not English."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Literal, NamedTuple

import regex
import twokenize

from csw_ner.corpus.folding import fold, folded_clusters, is_plain
from csw_ner.corpus.normalizer import token_kind
from csw_ner.limits import MAX_SENTENCE_TOKENS

TokenizerName = Literal["tweet", "whitespace", "punctuation"]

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
    | [。、《》「」،؛؟।॥]
    | [#@][\w--{_EMOJI}--[\ufe0f]]+(*SKIP)(*FAIL)
    | \p{{Han}}
    """,
    regex.V1 | regex.VERBOSE,
)
_UNSPACED = (
    r"[\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}&&[\p{L}\p{M}]--[\u0300-\u036f]]"
)
# These scripts put no space beside a foreign word, or before the particle that follows it.
SCRIPT_BOUNDARY = regex.compile(
    rf"(?<={_UNSPACED})(?=[\p{{Latin}}\p{{Cyrillic}}])|(?<=[\p{{Latin}}\p{{Cyrillic}}]\d{{0,4}})(?={_UNSPACED})",
    regex.V1,
)
_CLITIC = regex.compile(r"(?i)(?<=\w)(?:n['’′]t|['’′´](?:ve|ll|d|re|s|m|all))(?!\w)")
_EDGES = regex.compile(r"([(\[{«“\"]*)(\w.*?)([)\]}»”\"!?.,:;…]*)")
_BERT_APART = r"\p{P}!-/:-@\[-`{-~\p{Han}"
_BERT_WORD = regex.compile(rf"[{_BERT_APART}]|[^{_BERT_APART}]+")
_ADDRESS_AND_PUNCTUATION = regex.compile(r"\w\.\p{L}{2}.*[?!,;:]$")


class Token(NamedTuple):
    """A token and its half-open offsets: `text[start:end]` is the token."""

    text: str
    start: int
    end: int


def tokenize(text: str, tokenizer: TokenizerName = "tweet") -> list[Token]:
    """Split text into tokens with their offsets.

    Args:
        text: Any text.
        tokenizer: `tweet` splits as the CALCS corpus is split, `whitespace` at whitespace alone, and `punctuation`
            also around each punctuation mark, as BERT does.

    Returns:
        The tokens in order, each with its `text`, `start` and `end`. Only whitespace and invisible marks are left out.

    Example:
        [token.text for token in tokenize("¿Viste a Messi?")]  # ["¿", "Viste", "a", "Messi", "?"]
    """
    words = split_words(text, tokenizer)
    return [Token(word, start, start + len(word)) for word, start in zip(words, word_starts(text, words))]


def split_words(text: str, tokenizer: TokenizerName) -> list[str]:
    runs = text.replace("\u180e", " ").split()  # twokenize takes the Mongolian vowel separator for a space
    if tokenizer == "whitespace":
        return runs if is_plain(text) else [word for run in runs for word in _as_typed(run, lambda folded: [folded])]
    if tokenizer == "punctuation":
        return [word for run in runs for word in _as_typed(run, _BERT_WORD.findall)]
    words: list[str] = []
    for run in runs:
        if (run.isascii() and run.isalnum()) or _WHOLE.fullmatch(run):
            words.append(run)
        else:
            words += _split_run(run)
    return words


def word_starts(text: str, words: Iterable[str]) -> list[int]:
    """Return where each of the text's words starts."""
    starts, position = [], 0
    for word in words:
        position = text.index(word, position)
        starts.append(position)
        position += len(word)
    return starts


@lru_cache(maxsize=100_000)
def _split_run(run: str) -> tuple[str, ...]:
    """Return the tokens of a run without spaces."""
    return tuple(_split_folded(run) if is_plain(run) else _as_typed(run, _split_folded))


def _as_typed(run: str, split: Callable[[str], list[str]]) -> Iterator[str]:
    """Split the run as its folded form splits, so that how it was typed changes no token."""
    clusters = list(folded_clusters(run))
    ends = list(accumulate(map(len, split("".join(folded for folded, _, _ in clusters)))))
    starts = accumulate((len(folded) for folded, _, _ in clusters), initial=0)
    for _, group in groupby(zip(starts, clusters), lambda pair: bisect_right(ends, pair[0])):
        own = [cluster for _, cluster in group]
        yield run[own[0][1] : own[-1][2]]


def _split_folded(run: str) -> list[str]:
    """Split a folded run. Joined, the tokens give the run again."""
    if _WHOLE.fullmatch(run):
        return [run]
    pieces: list[str] = []
    position = 0
    for match in _APART.finditer(run):
        pieces += _ark_tokens(run[position : match.start()])
        pieces.append(match[0])
        position = match.end()
    pieces += _ark_tokens(run[position:])
    if is_plain(run):
        return pieces
    return [part for piece in pieces for part in ([piece] if token_kind(piece) else SCRIPT_BOUNDARY.split(piece))]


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
    """Split `don't` into `do` and `n't`. twokenize also leaves punctuation stuck in `(Ana's)`, `Ana)?` and `x.com?`."""
    may_split = token[0] in "([{«“" or token[-1] in ")]}»”" or any(mark in token for mark in "'’′´")
    may_split = may_split or _ADDRESS_AND_PUNCTUATION.search(token) is not None
    edges = _EDGES.fullmatch(token) if may_split else None
    if edges is None:
        yield token
        return
    before, word, after = edges.groups()
    clitic = _CLITIC.search(word)
    parts = (word[: clitic.start()], clitic[0], word[clitic.end() :]) if clitic else (word,)
    yield from filter(None, (before, *parts, *(twokenize.tokenize(after) if after else ())))


_SENTENCE_ENDS = tuple(".!?…。！？؟।॥")

# Two lines that fill one width are evidence of wrapping. One line alone must fit a width at which programs wrap.
_NARROWEST_WRAPPING, _USUAL_WRAPPING = 38, range(60, 81)


def split_sentences(text: str, tokenizer: TokenizerName) -> list[Sequence[str]]:
    """Return the words of each sentence. A line break ends one, unless the text shows that it was wrapped."""
    lines = text.splitlines()
    passages = lines if len(lines) < 2 else _unwrapped(lines)
    return [part for passage in passages for part in within_limit(split_words(passage, tokenizer))]


def _unwrapped(lines: Sequence[str]) -> Iterator[str]:
    """Join the lines that were only wrapped, and yield every other line as it is."""
    for is_blank, group in groupby(lines, lambda line: not fold(line).strip()):
        paragraph, start = list(group), 0
        for end, is_wrap in enumerate([] if is_blank else [*_wraps(paragraph), False], 1):
            if not is_wrap:
                yield " ".join(paragraph[start:end])
                start = end


def _wraps(paragraph: Sequence[str]) -> list[bool]:
    """Say for each line break whether it only wraps: long lines fill one width, and no sentence ends there."""
    lines = [fold(line).rstrip() for line in paragraph]
    width = max((len(line) for line in lines if " " in line.strip()), default=0)  # a long link may overflow it
    needed = [len(line) + 1 + len(following.split()[0]) for line, following in pairwise(lines)]
    ends = [_ends_sentence(line.split()[-1], following.split()[0]) for line, following in pairwise(lines)]
    full = [size for size in needed if size > width]
    if len(full) == 1:
        is_wrapped = len(needed) == 1 and any(width <= usual < full[0] for usual in _USUAL_WRAPPING)
    else:
        is_wrapped = width >= _NARROWEST_WRAPPING and 3 * len(full) >= 2 * len(needed)
    return [is_wrapped and size > width and not is_end for size, is_end in zip(needed, ends)]


def _ends_sentence(last: str, following: str) -> bool:
    is_abbreviation = last.endswith(".") and last[0].isupper() and (len(last) <= 3 or last.count(".") == 2)
    return last.rstrip("\"')»”").endswith(_SENTENCE_ENDS) and not is_abbreviation and not following[0].islower()


def within_limit(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the words in as few runs as the limit on a sentence allows, cut after a full stop where there is one."""
    start = 0
    while len(words) - start > MAX_SENTENCE_TOKENS:
        limit = start + MAX_SENTENCE_TOKENS
        ends = (end for end in range(limit, start + MAX_SENTENCE_TOKENS // 2, -1))
        end = next((end for end in ends if words[end - 1].endswith(_SENTENCE_ENDS)), limit)
        yield words[start:end]
        start = end
    if words:
        yield words[start:]
