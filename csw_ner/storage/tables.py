"""Users' tables, as typed by hand or saved from a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence

from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath, read_lines

_SYNONYMS = {"label": "type", "language": "lang", "templates": "template", "names": "name"}


def read_table(
    path: StrPath, columns: Sequence[str], encoding: str, *, required: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and its cells for `columns`, stripped. A cell that the row lacks is empty.

    A heading that names the first `required` columns may put them in any order. The first row decides between tabs,
    semicolons and commas. Lines that start with `# ` and hold no tab are comments.
    """
    separator, width, places = "", 0, list(range(len(columns)))
    for number, line in read_lines(path, encoding):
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
            row = (
                next(csv.reader([line.rstrip()], delimiter=separator, skipinitialspace=True, strict=True))
                if is_quoted
                else line.split("\t")
            )
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: its quotes do not pair up ({error}).") from error
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if is_first:
            width = len(row)
            heading = [_SYNONYMS.get(cell.lower(), cell.lower()) for cell in cells]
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
        yield number, [cells[place] if 0 <= place < len(cells) else "" for place in places]
