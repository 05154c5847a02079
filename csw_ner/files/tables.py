"""Reading tables that were typed by hand or saved from a spreadsheet, and reporting what was set aside."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from csw_ner.errors import InputError
from csw_ner.files.lines import Line, StrPath, read_lines
from csw_ner.limits import MAX_LINE_CHARACTERS

logger = logging.getLogger(__name__)


class Remarks:
    """With `complete`, a row of data that would be set aside is an error, as it must be in a test file."""

    def __init__(self, path: StrPath, *, complete: bool = False) -> None:
        self.path = path
        self._complete = complete
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._notes: dict[str, None] = {}

    def at(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def count(self, what: str, line: int, example: str = "") -> None:
        """Count one case of `what`, a plural phrase such as "spans cut a token, and were widened"."""
        self._counts[what] += 1
        self._first.setdefault(what, f"line {line}" + (f", where {example}" if example else ""))

    def set_aside(self, what: str, line: int, remedy: str = "") -> None:
        """Count one row as set aside. `what` is a plural noun phrase, such as "rows with no token"."""
        if self._complete:
            fault = f"{self.at(line)}: a submission must answer every row, so {what} cannot be set aside."
            raise InputError(f"{fault} {remedy}".strip())
        self.count(f"{what} were set aside", line)

    def note(self, message: str) -> None:
        self._notes[message] = None

    def report(self) -> None:
        for what, count in self._counts.items():
            logger.warning("%s: %s %s. The first is at %s.", self.path, f"{count:,}", what, self._first[what])
        for message in self._notes:
            logger.warning("%s: %s", self.path, message)


_SYNONYMS = {
    **dict.fromkeys(["label", "category", "entity_type", "tipo", "etiqueta", "typ"], "type"),
    **dict.fromkeys(["names", "entity", "nombre", "nome", "nom"], "name"),
    **dict.fromkeys(["language", "idioma", "lengua"], "lang"),
    **dict.fromkeys(["qid", "entity_id", "kb_id"], "id"),
    "templates": "template",
}
_SPREADSHEET_QUOTES = re.compile(r'"((?:[^"]|"")*)"')


def split_csv(line: str, separator: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def unquoted(cell: str) -> str:
    """Take off the quotes that a spreadsheet puts around a tab-separated cell that holds a comma or a quote."""
    quoted = _SPREADSHEET_QUOTES.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted and any(mark in quoted[1] for mark in ',;"') else cell


def column_name(heading: str) -> str:
    return _SYNONYMS.get(heading.lower(), heading.lower())


def read_table(
    path: StrPath, columns: Sequence[str], encoding: str, *, required: int, without_heading: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line and its cells for `columns`, stripped. A cell that the row lacks is empty.

    A heading that names the first `required` columns may put them in any order. With none, only the first
    `without_heading` are read. The first row decides between tabs, semicolons and commas.
    Lines that start with `# ` and hold no tab are comments.
    """
    separator, width = "", 0
    places = [place if place < (without_heading or len(columns)) else -1 for place in range(len(columns))]
    remarks = Remarks(path)
    lines = read_lines(path, encoding)
    for number, line in lines:
        if not line.strip(' \t,;"') or (line.startswith("# ") and "\t" not in line.rstrip()):
            continue
        is_first = not separator
        if is_first:
            separator = next((mark for mark in "\t;," if mark in line), "\t")
            if required == 1 and not any(cell.strip(' "').lower() == columns[0] for cell in line.split(separator)):
                separator = "\t"  # with no heading, this may be a plain list whose commas are text
            # A few tab-separated names start with a quote, so quotes count only if every cell has them.
            is_quoted = separator != "\t" or all(cell[:1] == cell[-1:] == '"' for cell in line.strip().split("\t"))
        try:
            row = _csv_row(line, lines, separator, width) if is_quoted else line.split("\t")
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: its quotes do not pair up ({error}).") from error
        cells = [cell.strip() if is_quoted else unquoted(cell.strip()) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if is_first:
            width = len(row)
            heading = list(map(column_name, cells))
            if set(columns[:required]) <= set(heading):
                places = [heading.index(name) if name in heading else -1 for name in columns]
                continue
            if len(set(columns) & set(heading)) > 1:
                raise InputError(
                    f"{path}, line {number}: the heading needs the columns {', '.join(columns[:required])}."
                )
        if separator != "\t" and len(cells) > width:
            raise InputError(
                f"{path}, line {number}: has {len(cells)} columns, but the first row has {width}. "
                f"Put quotes around a cell that holds '{separator}'."
            )
        if any(cell for place, cell in enumerate(cells) if place not in places):
            remarks.count(f"rows have columns beside {', '.join(columns)}, which were set aside", number)
        yield number, [cells[place] if 0 <= place < len(cells) else "" for place in places]
    remarks.report()


def _csv_row(line: str, following: Iterator[Line], separator: str, width: int) -> list[str]:
    """Parse one row, taking more lines if a quoted cell runs over them. A whole row in a cell is a stray quote's."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = (text.rstrip() + "\n" for text in chain([line], (text for _, text in following)))
    row = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    if any(part.count(separator) >= width - 1 > 0 for cell in row for part in cell.split("\n")[:-1]):
        raise csv.Error("a quoted cell runs over a whole row")
    return [cell.replace("\n", " ") for cell in row]
