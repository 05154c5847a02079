"""One row of a file of texts, and reading such rows from CSV or TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import BadLine, Line, StrPath, content_of
from csw_ner.files.tables import split_csv
from csw_ner.limits import MAX_LINE_CHARACTERS


class Record(NamedTuple):
    place: str
    """Its file and line, for messages."""
    text: str | list[str]
    """Raw text, or tokens."""
    fields: dict[str, Any]
    """All of its row or object."""
    error: str | None = None
    """Why it cannot be tagged. Its text is then empty."""

    @classmethod
    def unreadable(cls, path: StrPath, line: int, content: str, error: str) -> "Record":
        """Return the record of a row that cannot be read. It keeps its line number and its content."""
        return cls(f"{path}, line {line}", "", {"line": line, "text": content}, error)

    @property
    def joined(self) -> str:
        return self.text if isinstance(self.text, str) else " ".join(self.text)


def record_of(fields: dict[str, Any], column: str | None, place: str) -> Record:
    """Return the record whose text is in `column`.

    `a.b` is the field `b` inside `a`, unless a field has that very name. Null, at any depth, is an empty text.
    """
    column = column or ("tokens" if "tokens" in fields and "text" not in fields else "text")
    value: Any = fields
    for key in [column] if column in fields else column.split("."):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif value is not None:
            hint = did_you_mean(key, value) if isinstance(value, dict) else ""
            return Record(place, "", fields, f"{place}: there is no field '{column}'. Name one with --column. {hint}")
    if value is None:
        return Record(place, "", fields)
    if isinstance(value, str) or (isinstance(value, list) and all(isinstance(word, str) for word in value)):
        return Record(place, value, fields)
    return Record(place, "", fields, f"{place}: '{column}' is neither a string nor a list of strings.")


_SAMPLE_LINES = 100


class _Row(NamedTuple):
    lines: list[Line]
    cells: list[str]
    fault: str | None = None

    @classmethod
    def of(cls, lines: list[Line], cells: list[str]) -> "_Row":
        return cls(list(lines), cells, next((line.fault for _, line in lines if isinstance(line, BadLine)), None))

    @property
    def line(self) -> int:
        return self.lines[0][0]


def tsv_records(lines: Iterator[Line], column: str, path: StrPath) -> Iterator[Record]:
    """Read tab-separated rows. Quotes have no meaning there, since tweets are full of them."""
    rows = (_Row.of([line], line[1].split("\t")) for line in lines)
    return _records(rows, column, path)


def csv_records(lines: Iterator[Line], column: str, separator: str | None, path: StrPath) -> Iterator[Record]:
    if separator is None:
        separator, lines = _find_separator(lines, column, path)
    return _records(_csv_rows(lines, separator, path), column, path)


def _find_separator(lines: Iterator[Line], column: str, path: StrPath) -> tuple[str, Iterator[Line]]:
    """Return the separator, and the lines again. More than the first is read only if that one leaves doubt."""
    sample = [next(lines)]
    splits = {mark: cells for mark in ",;\t" if len(cells := split_csv(sample[0][1], mark)) > 1}
    by_heading = [mark for mark, cells in splits.items() if column.lower() in (cell.strip().lower() for cell in cells)]
    marks = list(splits) if column.isdecimal() else by_heading or list(splits)[:1]
    if len(marks) > 1:
        sample += islice(lines, _SAMPLE_LINES)
        marks = [mark for mark in marks if _has_even_rows(sample, mark)]
        if len(marks) != 1:
            choices = " or ".join(f"--separator {mark!r}" for mark in splits if mark != "\t")
            raise InputError(f"{path} could be split into columns in more than one way. Say which: {choices}.")
    return marks[0] if marks else ",", chain(sample, lines)


def _has_even_rows(lines: Iterable[Line], separator: str) -> bool:
    return len({len(row) for row in csv.reader((line + "\n" for _, line in lines), delimiter=separator) if row}) == 1


def _csv_rows(lines: Iterator[Line], separator: str, path: StrPath) -> Iterator[_Row]:
    """Parse CSV rows.

    A stray quote swallows the lines after it, so those are read again once it has shown as a fault.
    """
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    taken: list[Line] = []
    again: deque[Line] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line[1] + "\n"

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True):
                if _are_whole_records([line for _, line in taken], separator, len(cells)):
                    raise csv.Error(f"a quoted field runs over the records up to line {taken[-1][0]}")
                yield _Row.of(taken, cells)
                taken.clear()
            return
        except csv.Error as error:
            yield _Row(taken[:1], [], f"{path}, line {taken[0][0]}: its quotes do not pair up ({error}).")
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _are_whole_records(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one row are rather a row each: they have its columns, and like ids at one end.

    A separator that a space follows is punctuation, as it would be in a text of several lines.
    """
    if len(lines) < 2 or width < 2:
        return False
    rows = [re.split(f"{re.escape(separator)}(?! )", line) for line in lines if line]
    if any(len(row) < width for row in rows):
        return False
    for ids in ([row[0] for row in rows], [row[-1] for row in rows]):
        shapes = {re.sub(r"\w+", lambda word: "0" if word[0].isdecimal() else "a", cell) for cell in ids}
        if len(shapes) == 1 and len(set(ids)) == len(ids) and not re.search(r'^$|[\s"]', ids[0]):
            return True
    return False


def _records(rows: Iterator[_Row], column: str, path: StrPath) -> Iterator[Record]:
    first = next(rows)
    if first.fault:
        raise InputError(first.fault)
    heading = [cell.strip() for cell in first.cells]
    if column.isdecimal():
        heading, rows = [str(number + 1) for number in range(len(heading))], chain([first], rows)
    heading = [name or str(number) for number, name in enumerate(heading, 1)]
    if len(set(heading)) < len(heading):
        raise InputError(f"{path}, line {first.line}: two columns have the same heading.")
    key = column if column in heading else next((name for name in heading if name.lower() == column.lower()), None)
    if key is None:
        raise InputError(
            f"{path} has no column '{column}' in its first row. Name one with --column, delete any title above the "
            "heading, or pass --input-format lines. "
            f"{did_you_mean(column, heading)}"
        )
    for row in rows:
        place, cells, fault = f"{path}, line {row.line}", row.cells, row.fault
        if not fault and len(cells) < 2 and not "".join(cells).strip():
            if len(heading) > 1:
                continue
            cells = cells or [""]  # with one column, a blank line is how a spreadsheet writes an empty cell
        if not fault and (len(cells) < len(heading) or any(cell.strip() for cell in cells[len(heading) :])):
            fault = f"{place}: expected {len(heading)} columns, found {len(cells)}."
        fields = dict(zip(heading, cells))
        if fault:
            yield Record.unreadable(path, row.line, "\n".join(content_of(line) for _, line in row.lines), fault)
        else:
            yield Record(place, fields[key], fields)
