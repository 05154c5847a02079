"""From the lines of a file to rows of fields: the separator, blank lines and comments."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from csw_ner.corpus.tags import parse_tag
from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath

SEPARATOR_NAMES = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons", "|": "bars", "": "nothing"}

_SPACES = re.compile(r"[ \t]+")
_METADATA = re.compile(r"#\s*\w[\w.-]*\s*=\s|# id\s\S{3}")


class Row(NamedTuple):
    line: int
    fields: list[str]
    opens_sentence: bool


def split_rows(lines: Sequence[tuple[int, str]], path: StrPath, outside: str) -> tuple[list[Row], str]:
    """The rows of a column file, all of one width, and the separator that the whole file uses."""
    sample = [line for _, line in lines if line.strip(" \t") and not _may_be_comment(line)][:5000]
    separator = _find_separator(sample or [line for _, line in lines if not _METADATA.match(line)], outside)
    sampled = [fields for line in sample if (fields := _split(line, separator))]
    widths = Counter(map(len, sampled))
    width = max(widths, key=widths.__getitem__, default=None)
    annotations = {field for fields in sampled for field in fields[1:]}
    rows = []
    opens_sentence = True
    for number, line in lines:
        fields = _split(line, separator)
        is_comment = (
            _may_be_comment(line)
            and (opens_sentence or _METADATA.match(line))
            and not _is_token_row(line, fields, width, annotations, outside)
        )
        if is_comment or not fields or line.startswith("-DOCSTART-"):
            opens_sentence = True
            continue
        width = width or len(fields)
        if separator == " " and len(fields) > width > 2 and set(fields[1 - width : -1]) == {"_"}:
            # In MultiCoNER's `token _ _ TAG`, the placeholders show where a token with a space in it ends.
            fields = line.strip(" \t").rsplit(None, width - 1)
        if len(fields) != width:
            raise InputError(
                f"{path}, line {number}: expected {width} columns separated by "
                f"{SEPARATOR_NAMES[separator or chr(9)]}, found {len(fields)}: {line[:80]!r}"
            )
        rows.append(Row(number, fields, opens_sentence))
        opens_sentence = False
    return rows, separator


def _find_separator(sample: Sequence[str], outside: str) -> str:
    """The separator belongs to the file, so one token with a space in it changes nothing."""

    def splits_most(separator: str) -> bool:
        return 2 * sum(separator in line.strip(" \t") for line in sample) >= max(len(sample), 1)

    def sets_tags_apart(separator: str) -> bool:
        fields = (field for line in sample[:50] for field in _split(line, separator))
        return any(parse_tag(field, outside) or field.lower() in ("tag", "label") for field in fields)

    if splits_most("\t"):
        return "\t"
    for mark in ",;|":
        if splits_most(mark) and sets_tags_apart(mark):
            return mark
    return " " if splits_most(" ") else ""


def _split(line: str, separator: str) -> list[str]:
    """No fields for a blank line. Empty fields at the end, which spreadsheets add, are not columns."""
    if not line.strip(" \t"):
        return []
    if separator == " ":
        return _SPACES.split(line.strip(" \t"))
    if separator in (",", ";"):
        fields = [
            cell.strip(" ") or cell for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
    else:
        fields = line.split(separator or "\t")
    while fields and not fields[-1].strip(" "):
        fields.pop()
    return fields


def _may_be_comment(line: str) -> bool:
    return line.startswith("# ") or _METADATA.match(line) is not None


def _is_token_row(line: str, fields: list[str], width: int | None, annotations: set[str], outside: str) -> bool:
    """Whether a line that starts like a comment is a row, as `# _ _ O` is. `annotations` are the other rows'."""
    if line.strip() == "#":
        return True
    if len(fields) < 2 or width not in (None, len(fields)):
        return False
    return any(parse_tag(field, outside) for field in fields[1:]) or annotations.issuperset(fields[1:])
