"""The objects of a JSON file: one on each line, or all in one array."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.lines import Line, StrPath

JsonRow = tuple[int, dict[str, Any]]
"""An object, and the line on which it starts."""

_OPENING = re.compile(r'^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\A\s*\[\s*\[\s*"|\A *\[ *"[^"\n]*" *,.*\] *$', re.MULTILINE)
_BETWEEN = re.compile(r"\s*(,\s*)?")


def is_json(lines: Iterable[Line]) -> bool:
    """Whether the file is JSON.

    Indented JSON counts, and so does JSON under a stray line: they are refused as that, not read as columns.
    """
    return _OPENING.search("\n".join(islice((line[:10_000] for _, line in lines if line.strip()), 3))) is not None


def parse_rows(lines: Sequence[Line], path: StrPath) -> list[JsonRow]:
    number, first = next(((number, line.strip()) for number, line in lines if line.strip()), (1, ""))
    if re.match(r'\[\s*"', first):
        raise InputError(
            f"{path}, line {number}: its lines are JSON arrays. Write each as an object, such as "
            '{"tokens": ["en", "Lima"], "tags": ["O", "B-LOC"]}.'
        )
    if first.startswith("["):
        return list(_parse_items(lines, path))
    with suppress(ValueError, RecursionError):  # unless the file is one object, which may be indented
        whole = json.loads("\n".join(line for _, line in lines))
        if isinstance(whole, dict) and "classes" in whole and isinstance(whole.get("annotations"), list):
            # NER Annotator writes null for a text that was skipped.
            return [(number, _as_object(item, f"{path}, line {number}")) for item in whole["annotations"] if item]
        if isinstance(whole, dict):
            return [(number, whole)]
    return list(_parse_items(lines, path) if first == "{" else parse_objects(lines, path))


def _as_object(item: Any, where: str) -> dict[str, Any]:
    """Return an item as an object. spaCy's `[text, {"entities": [...]}]` counts as one."""
    if isinstance(item, list) and [type(part) for part in item] == [str, dict]:
        return {"text": item[0], **item[1]}
    if not isinstance(item, dict):
        raise InputError(f"{where}: expected a JSON array of objects, not of lists or values.")
    return item


def parse_objects(lines: Iterable[Line], path: StrPath) -> Iterator[JsonRow]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: expected one JSON object on each line ({error}).") from error
        if not isinstance(fields, dict):
            raise InputError(f"{path}, line {number}: expected one JSON object on each line, not a list or a value.")
        yield number, fields


def _parse_items(lines: Sequence[Line], path: StrPath) -> Iterator[JsonRow]:
    """Parse a JSON array, or indented objects that follow one another, so that each item has its line number."""
    text = "\n".join(line for _, line in lines).rstrip()
    is_array = text.lstrip().startswith("[")
    decoder, position, counted, number = json.JSONDecoder(), text.index("[") + 1 if is_array else 0, 0, 1
    while True:
        between = _BETWEEN.match(text, position)
        assert between, "the pattern matches nothing too"
        position = between.end()
        number, counted = number + text.count("\n", counted, position), position
        if position == len(text) - is_array and text.endswith("]" if is_array else "}"):
            return
        try:
            fields, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: expected a whole JSON array of objects ({error}).") from error
        yield number, _as_object(fields, f"{path}, line {number}")
