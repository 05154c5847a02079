"""From a text and its character spans to tokens and their tags."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import regex

from csw_ner.corpus.folding import fold, folded_clusters
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.corpus.tokenizer import Token, tokenize
from csw_ner.errors import InputError
from csw_ner.files.tables import Remarks

_KEYS = {
    "start": ("start", "start_offset", "startOffset", "start_char", "begin"),
    "end": ("end", "end_offset", "endOffset", "end_char"),
    "label": ("label", "labels", "type", "entity_group", "entity_type", "tag", "entity"),
    "quoted": ("text",),
}

_UNITS: dict[str, tuple[Callable[[str], int], str]] = {
    "utf16": (lambda character: 1 if character <= "\uffff" else 2, "UTF-16 units"),
    "bytes": (lambda character: len(character.encode("utf-8", "surrogatepass")), "bytes"),
}
# In scripts with no spaces, and before Korean particles, a right span may well end between two letters.
_INSIDE_A_WORD = regex.compile(r"(?<=[\p{Cased}\p{Arabic}\p{Devanagari}])[\p{Cased}\p{Arabic}\p{Devanagari}]")


class CharacterSpan(NamedTuple):
    start: int
    end: int
    label: str
    quoted: str | None


def looks_like_spans(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, dict):
        return all(any(key in first for key in _KEYS[part]) for part in ("start", "label"))
    return isinstance(first, list) and [type(part) for part in first[:3]] == [int, int, str]


def parse_spans(entities: Any, line: int, remarks: Remarks) -> list[CharacterSpan]:
    if not isinstance(entities, list):
        raise InputError(f"{remarks.at(line)}: expected a list of entities, each with a start, an end and a label.")
    spans = []
    for entity in entities:
        named = dict(zip(_KEYS, entity[:3])) if isinstance(entity, list) else entity if isinstance(entity, dict) else {}
        start, end, label, quoted = (next((named[k] for k in keys if k in named), None) for keys in _KEYS.values())
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        # pandas writes whole numbers as 8.0.
        start, end = (int(n) if isinstance(n, float) and n.is_integer() else n for n in (start, end))
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(label, str) and label.strip()):
            raise InputError(f"{remarks.at(line)}: an entity needs a start, an end and one label, not {entity!r:.80}.")
        if len(label.split()) > 1:
            remarks.count("labels hold spaces, which became underscores", line, f"one is {label!r}")
        spans.append(CharacterSpan(start, end, "_".join(label.split()), quoted if isinstance(quoted, str) else None))
    return spans


def check_units(rows: Sequence[tuple[int, str, list[CharacterSpan]]], remarks: Remarks) -> None:
    """Refuse to guess if the offsets seem to count something else than characters.

    Tools written in JavaScript or Java count an emoji twice, and those in Go or Rust count bytes.
    """
    for unit, (_, name) in _UNITS.items():
        as_characters, as_units = 0, []
        for line, text, spans in rows:
            moved = [(span, other) for span, other in zip(spans, _in_characters(text, spans, unit)) if span != other]
            tokens = tokenize(text) if moved else []
            as_characters += sum(_fits(span, text, tokens) for span, _ in moved)
            as_units += [(line, text, span, other) for span, other in moved if _fits(other, text, tokens)]
        if len(as_units) > as_characters:
            line, text, span, other = as_units[0]
            raise InputError(
                f"{remarks.at(line)}: the offsets {span.start} to {span.end} give {text[span.start : span.end]!r} if "
                f"they count characters, and {text[other.start : other.end]!r} if they count {name}. "
                f"Say which with --offsets {unit} or --offsets characters."
            )
    every = [(line, text, span) for line, text, spans in rows for span in spans]
    cutting = [(line, text, span) for line, text, span in every if span.quoted is None and _cuts_a_word(span, text)]
    if len(cutting) > max(1, len(every) / 2):
        line, text, span = cutting[0]
        raise InputError(
            f"{remarks.at(line)}: the offsets {span.start} to {span.end} give {text[span.start : span.end]!r}, and "
            f"{len(cutting):,} of the {len(every):,} spans cut a word like that. Offsets must count characters, not "
            "tokens, and leave out the end. If they do, pass --offsets characters to widen such spans to whole words."
        )


def _cuts_a_word(span: CharacterSpan, text: str) -> bool:
    return any(0 < edge < len(text) and _INSIDE_A_WORD.match(text, edge) for edge in span[:2])


def tag_text(
    text: str, spans: list[CharacterSpan], words: list[str] | None, options: ReadOptions, line: int, remarks: Remarks
) -> tuple[list[str], Sequence[str]]:
    """Return the text's tokens and their tags.

    It is split as `tag` splits it, or into the `words` that it was joined from. A span has to give way.
    """
    spans = _in_characters(text, spans, options.offsets) if options.offsets in _UNITS else spans
    spans = _outermost([_trimmed(span, text, remarks.at(line)) for span in spans], line, remarks)
    if words and " ".join(words) == text:
        places = accumulate((len(word) + 1 for word in words), initial=0)
        tokens = [Token(word, start, start + len(word)) for word, start in zip(words, places) if word]
    else:
        tokens = tokenize(text)
    tokens = _cut_at(tokens, spans) if options.cuts_at_spans else _cut_between(tokens, spans, line, remarks)
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    found = []
    for start, end, label, _ in spans:
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        if starts[first] < start or ends[after - 1] > end:
            example = f"{text[start:end]!r} became {text[starts[first] : ends[after - 1]]!r}"
            remarks.count("spans cut a token, and were widened to whole tokens", line, example)
        found.append(Span(first, after, label))
    return [token.text for token in tokens], tags_from_spans(found, len(tokens))


def _in_characters(text: str, spans: list[CharacterSpan], unit: str) -> list[CharacterSpan]:
    if not spans or text.isascii():
        return spans
    places = {count: place for place, count in enumerate(accumulate(map(_UNITS[unit][0], text), initial=0))}
    return [span._replace(start=places.get(span.start, -1), end=places.get(span.end, -1)) for span in spans]


def _fits(span: CharacterSpan, text: str, tokens: Sequence[Token]) -> bool:
    if not 0 <= span.start < span.end <= len(text):
        return False
    if span.quoted is not None:
        return _is_quoted(text[span.start : span.end], span.quoted)
    return any(token.start == span.start for token in tokens) and any(token.end == span.end for token in tokens)


def _is_quoted(covered: str, quoted: str) -> bool:
    """Whether `quoted` is the text that a span covers.

    A tool quotes the text as its page showed it. Label Studio also writes a line break as a backslash and an n.
    """
    return "".join(fold(covered).split()) in ("".join(fold(q).split()) for q in (quoted, quoted.replace("\\n", "")))


def _trimmed(span: CharacterSpan, text: str, where: str) -> CharacterSpan:
    start, end, label, quoted = span
    visible = [(first, last) for folded, first, last in folded_clusters(text[start:end]) if folded.strip()]
    if not (0 <= start < end <= len(text) and visible):
        raise InputError(f"{where}: the offsets {start} to {end} hold no word of the text's {len(text)} characters.")
    if quoted is not None and not _is_quoted(text[start:end], quoted):
        raise InputError(
            f"{where}: the offsets {start} to {end} give {text[start:end]!r}, not {quoted!r}. "
            "They must count characters, and leave out the end."
        )
    return CharacterSpan(start + visible[0][0], start + visible[-1][1], label, None)


def _outermost(spans: list[CharacterSpan], line: int, remarks: Remarks) -> list[CharacterSpan]:
    kept: list[CharacterSpan] = []
    for span in sorted(set(spans), key=lambda span: (span.start, -span.end, span.label)):
        if kept and span.start < kept[-1].end:
            remarks.count("spans overlap an earlier or a longer one, and were set aside", line)
        else:
            kept.append(span)
    return kept


def _cut_between(tokens: list[Token], spans: list[CharacterSpan], line: int, remarks: Remarks) -> list[Token]:
    """Cut a token such as `Lima-Cusco` where one entity ends and the next starts, since two cannot share it."""
    ends = [token.end for token in tokens]
    cuts: dict[int, set[int]] = {}
    for first, second in pairwise(spans):
        if (shared := bisect_left(ends, first.end)) == bisect_right(ends, second.start):
            cuts.setdefault(shared, set()).update((first.end, second.start))
            remarks.count(
                "tokens hold two entities, and were cut between them", line, f"one is {tokens[shared].text!r}"
            )
    return [
        Token(token.text[start - token.start : end - token.start], start, end)
        for place, token in enumerate(tokens)
        for start, end in pairwise(sorted({token.start, *cuts.get(place, ()), token.end}))
    ]


def _cut_at(tokens: list[Token], spans: list[CharacterSpan]) -> list[Token]:
    edges = sorted({edge for span in spans for edge in span[:2]})
    return [
        Token(token.text[start - token.start : end - token.start], start, end)
        for token in tokens
        for start, end in pairwise(
            [token.start, *edges[bisect_right(edges, token.start) : bisect_left(edges, token.end)], token.end]
        )
    ]
