"""Corpora as JSON lines: `tokens` with `ner_tags`, or `text` with character spans, which is what `tag` writes."""

import json
import logging
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.errors import InputError
from csw_ner.limits import check_sentence_size
from csw_ner.storage.lines import StrPath

logger = logging.getLogger(__name__)

_OPENING = re.compile(r'^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', re.MULTILINE)
_TAG_KEYS, _SPAN_KEYS = ("ner_tags", "tags", "labels"), ("entities", "spans", "label", "labels")

Words = tuple[int, list[str], list[str] | None]
"""A sentence's line, its tokens, and its tags as written."""


def is_json(lines: Iterable[tuple[int, str]]) -> bool:
    """Indented JSON counts, and so does JSON under a stray line: they are refused as that, not read as columns."""
    return _OPENING.search("\n".join(islice((line for _, line in lines if line.strip()), 3))) is not None


def parse_objects(lines: Iterable[tuple[int, str]], path: StrPath) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            json.dumps(fields, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{path}, line {number}: holds half of a surrogate pair, which is not text.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: expected one JSON object on each line ({error}).") from error
        if not isinstance(fields, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object on each line, not a list or a value.")
        yield number, fields


def read_words(lines: Iterable[tuple[int, str]], path: StrPath, outside: str) -> list[Words]:
    """A text with no token gives no sentence, just as a blank line gives none in a column file."""
    found: list[Words] = []
    widened: list[str] = []
    for number, fields in parse_objects(lines, path):
        where = f"{path}, line {number}"
        has_spans = isinstance(fields.get("text"), str) and any(key in fields for key in _SPAN_KEYS[:2])
        if "tokens" in fields and not has_spans:
            tokens, tags = _tokens_and_tags(fields, where)
        elif isinstance(fields.get("text"), str):
            tokens, spans = _tokens_and_spans(fields, where, widened)
            tags = None if spans is None else [outside if t == "O" else t for t in tags_from_spans(spans, len(tokens))]
        else:
            raise InputError(f"{where}: expected the field 'tokens' or 'text', found: {', '.join(fields)}.")
        check_sentence_size(tokens, where)
        if found and (tags is None) != (found[0][2] is None):
            raise InputError(f"{where}: has {'no ' * (tags is None)}labels, unlike line {found[0][0]}.")
        if tokens:
            found.append((number, tokens, tags))
    if widened:
        logger.warning(
            "%d spans cut a token, and were widened to whole tokens. The first: %s", len(widened), widened[0]
        )
    return found


def _tokens_and_tags(fields: dict[str, Any], where: str) -> tuple[list[str], list[str] | None]:
    tokens, tags = fields["tokens"], next((fields[key] for key in _TAG_KEYS if key in fields), None)
    if not _is_strings(tokens) or "" in tokens:
        raise InputError(f"{where}: 'tokens' must be a list of strings, none empty.")
    if tags is not None and not _is_strings(tags):
        raise InputError(f"{where}: tags must be strings such as B-PER. If they are numbers, map them to names first.")
    if tags is not None and len(tags) != len(tokens):
        raise InputError(f"{where}: has {len(tokens)} tokens but {len(tags)} tags.")
    return tokens, tags


def _tokens_and_spans(fields: dict[str, Any], where: str, widened: list[str]) -> tuple[list[str], list[Span] | None]:
    """The text is split as `tag` will split it, so a span that cuts a token has to give way."""
    from csw_ner.text.tokenizer import tokenize

    text, entities = fields["text"], next((fields[key] for key in _SPAN_KEYS if key in fields), None)
    tokens = tokenize(text)
    words, starts, ends = [t.text for t in tokens], [t.start for t in tokens], [t.end for t in tokens]
    if entities is None:
        return words, None
    if not isinstance(entities, list):
        raise InputError(f"{where}: expected a list of entities, each with a start, an end and a label.")
    spans: list[Span] = []
    for start, end, label in sorted({_character_span(entity, text, where) for entity in entities}):
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        if spans and first < spans[-1].end:
            raise InputError(f"{where}: {text[start:end]!r} shares the token {words[first]!r} with another entity.")
        if starts[first] < start or ends[after - 1] > end:
            widened.append(f"{where}, where {text[start:end]!r} became {text[starts[first] : ends[after - 1]]!r}.")
        spans.append(Span(first, after, label))
    return words, spans


def _character_span(entity: Any, text: str, where: str) -> tuple[int, int, str]:
    named = dict(zip(("start", "end", "label"), entity)) if isinstance(entity, list) else entity
    start, end, label = map(named.get, ("start", "end", "label")) if isinstance(named, dict) else (None,) * 3
    if not (isinstance(start, int) and isinstance(end, int) and isinstance(label, str) and len(label.split()) == 1):
        raise InputError(f"{where}: an entity needs a start, an end and a label with no spaces, not {entity!r:.80}.")
    if not (0 <= start < end <= len(text) and text[start:end].strip()):
        raise InputError(f"{where}: the offsets {start} to {end} hold no word of the text's {len(text)} characters.")
    if named.get("text", text[start:end]) != text[start:end]:
        raise InputError(
            f"{where}: the offsets {start} to {end} give {text[start:end]!r}, not {named['text']!r}. "
            "They must count characters, and leave out the end."
        )
    return start, end, label.strip()


def _is_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
