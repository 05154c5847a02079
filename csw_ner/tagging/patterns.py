"""Regular expressions whose matches are entities, for such things as order numbers and dates."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import regex

from csw_ner.corpus.tags import Span, is_open, parse_tag
from csw_ner.errors import InputError
from csw_ner.limits import MAX_PATTERN_SECONDS
from csw_ner.tagging.texts import SplitText

PatternSource = str | Mapping[str, str]
"""`TYPE=REGEX`, or a regular expression for each type."""


class Pattern(NamedTuple):
    label: str
    compiled: regex.Pattern[str]

    def spans_in(self, text: str, where: str) -> list[Span]:
        try:
            matches = list(self.compiled.finditer(text, timeout=MAX_PATTERN_SECONDS))
        except (TimeoutError, MemoryError):
            raise InputError(
                f"{where}: the pattern {self.label}={self.compiled.pattern} was stopped, since it took too long. "
                "A repeat inside a repeat, as in (a+)+, is the usual cause."
            ) from None
        return [Span(match.start(), match.end(), self.label) for match in matches if match[0].strip()]


def parse_patterns(sources: Iterable[PatternSource]) -> tuple[Pattern, ...]:
    pairs = (source.items() if isinstance(source, Mapping) else [str(source).partition("=")[::2]] for source in sources)
    return tuple(_compiled(label.strip(), expression) for label, expression in chain.from_iterable(pairs))


def _compiled(label: str, expression: str) -> Pattern:
    if not (isinstance(expression, str) and expression) or parse_tag(f"B-{label}") != f"B-{label}" or is_open(label):
        raise InputError(rf"A pattern is TYPE=REGEX, as in ORDER=[A-Z]{{2}}-\d+, and '{label}={expression}' is not.")
    try:
        return Pattern(label, regex.compile(expression))
    except (regex.error, RecursionError, OverflowError) as error:
        raise InputError(f"The pattern {label}={expression} is not a regular expression: {error}.") from error


def find_matches(patterns: Sequence[Pattern], text: str, where: str) -> list[Span]:
    """Return the matches by their characters. Of two that overlap, the longer wins, and then the earlier pattern."""
    found = [span for pattern in patterns for span in pattern.spans_in(text, where)]
    return _without_overlaps(found, len(text)) if len(patterns) > 1 else found


def cut_at(matches: Sequence[Span], text: SplitText) -> SplitText:
    """Return the text with its tokens cut where a match starts or ends inside one."""
    edges, starts = sorted({edge for match in matches for edge in match[:2]}), iter(text.starts())

    def pieces(token: str, start: int) -> list[str]:
        inside = edges[bisect_right(edges, start) : bisect_left(edges, start + len(token))]
        return [text.text[left:right] for left, right in pairwise([start, *inside, start + len(token)])]

    return text.with_sentences([[p for word in words for p in pieces(word, next(starts))] for words in text.sentences])


def on_tokens(matches: Sequence[Span], text: SplitText) -> list[Span]:
    """Return the matches by their tokens. Each takes every token that it touches."""
    starts = text.starts()[: len(text.tokens)]
    ends = [start + len(token) for start, token in zip(starts, text.tokens)]
    spans = (Span(bisect_right(ends, start), bisect_left(starts, end), label) for start, end, label in matches)
    return _without_overlaps([span for span in spans if span.start < span.end], len(starts))


def _without_overlaps(spans: Sequence[Span], size: int) -> list[Span]:
    taken, kept = bytearray(size), []
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)
