"""From the lines of a file to rows of fields: the separator, a heading, blank lines and comments."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from csw_ner.corpus.tags import parse_tag
from csw_ner.errors import InputError
from csw_ner.files.lines import Line
from csw_ner.files.tables import Remarks, split_csv

IGNORED = "_"

# Of two headings with one role, the earlier in this table wins: beside `ner`, `tag` is the part of speech.
_HEADINGS = {
    **dict.fromkeys(["token", "tokens", "word", "words", "form", "palabra", "palavra", "mot", "wort"], "token"),
    **dict.fromkeys(["ner", "nertag", "nertags", "nerlabel", "ne", "netag", "bio", "iob", "biotag", "iobtag"], "label"),
    **dict.fromkeys(["label", "labels", "tag", "tags", "entity", "etiqueta", "étiquette"], "label"),
    **dict.fromkeys(["lang", "language", "lid", "langid", "idioma", "lengua"], "lang"),
    **dict.fromkeys(["pos", "postag", "postags"], "pos"),
    **dict.fromkeys(["sentenceid", "sentid", "sentenceidx", "sentenceno", "sentencenumber", "sentence"], "sentence"),
    **dict.fromkeys(["sentno", "senno", "senid", "sent", "tweetid", "frase", "oración"], "sentence"),
}


def roles_of(heading: Sequence[str]) -> list[str]:
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in heading]
    roles = [IGNORED] * len(words)
    for word, role in _HEADINGS.items():
        if word in words and role not in roles:
            roles[words.index(word)] = role
    return roles


def is_known_heading(cells: Sequence[str]) -> bool:
    """Whether a row such as `word,tag` names the tokens and more. `word` with the language id `ne` is data."""
    roles = roles_of(cells)
    others = {cell.strip().lower() for cell, role in zip(cells, roles) if role not in (IGNORED, "token")}
    return "token" in roles and bool(others - {"ne"} or (others and len(cells) > 2))


SEPARATOR_NAMES = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons", "|": "bars", "": "nothing"}

_SPACES = re.compile(r"[ \t]+")
_METADATA = re.compile(r"#\s*\w[\w.-]*\s*=\s|# id\s\S{3}")

_UNSPACED_COMMENT = re.compile(r"#[^\s,;|]+ +\S[^\t]*$|#[\w.-]+[=:][^\s,;|]*$")
_MOST_TITLE_LINES = 5
_SAMPLE_LINES = 5000


class Row(NamedTuple):
    line: int
    fields: list[str]
    opens_sentence: bool


class Table(NamedTuple):
    rows: list[Row]
    """All of one width."""
    separator: str
    heading: list[str] | None


def split_rows(lines: Sequence[Line], outside: str, remarks: Remarks) -> Table:
    heading, separator, lines = _find_heading(lines, outside, remarks)
    sample = [line for _, line in lines if line.strip(" \t") and not _may_be_comment(line)][:_SAMPLE_LINES]
    sample = [line for line in sample if not _UNSPACED_COMMENT.match(line)] or sample
    if heading is None:
        separator = _find_separator(sample or [line for _, line in lines if not _METADATA.match(line)], outside)
    sampled = [fields for line in sample if (fields := _split(line, separator))]
    widths = Counter(map(len, sampled))
    width = len(heading) if heading else max(widths, key=widths.__getitem__, default=None)
    annotations = {field for fields in sampled for field in fields[1:]}
    rows: list[Row] = []
    opens_sentence = True
    for number, line in lines:
        fields = _split(line, separator)
        is_comment = (
            _may_be_comment(line)
            and (opens_sentence or _METADATA.match(line))
            and not _is_token_row(line, fields, width, annotations, outside)
        )
        if opens_sentence and _UNSPACED_COMMENT.match(line) and len(fields) != width:
            is_comment = not any(parse_tag(field, outside) for field in fields[1:])
        elif opens_sentence and line.startswith("#") and len(fields) == 1 < (width or 1) and not is_comment:
            remarks.count("lines start with # and have one column, and were taken for comments", number)
            is_comment = True
        # Joining files with `cat` repeats their heading.
        if is_comment or not fields or fields == heading or line.startswith("-DOCSTART-"):
            opens_sentence = True
            continue
        width = width or len(fields)
        if separator == " " and len(fields) > width > 2 and set(fields[1 - width : -1]) == {"_"}:
            # In MultiCoNER's `token _ _ TAG`, the placeholders show where a token with a space in it ends.
            fields = line.strip(" \t").rsplit(None, width - 1)
        elif separator == " " and len(fields) == width - 1 and line[0] == " " and parse_tag(fields[-1], outside):
            fields = ["", *fields]
        elif heading and separator != " ":
            fields += [""] * (width - len(fields))
        if len(fields) > width and all(parse_tag(field, outside) for field in fields[width - 1 :]):
            raise InputError(
                f"{remarks.at(number)}: has nested tags, in more columns than the other rows. Entities cannot nest "
                f"here, so keep one level, as `cut -f 1-{width}` does with the file's separator."
            )
        if len(fields) != width:
            raise InputError(
                f"{remarks.at(number)}: expected {width} columns separated by "
                f"{SEPARATOR_NAMES[separator or chr(9)]}, found {len(fields)}: {line[:80]!r}"
                + ("" if rows else ". If that line is a title, delete it.")
            )
        rows.append(Row(number, fields, opens_sentence))
        opens_sentence = False
    return Table(rows, separator, heading)


def _find_heading(
    lines: Sequence[Line], outside: str, remarks: Remarks
) -> tuple[list[str] | None, str, Sequence[Line]]:
    """Return the heading's cells, its separator, and the lines under it. What stands above it is a title."""
    titles: list[int] = []
    for place, (number, line) in enumerate(lines):
        if not line.strip(' \t,;"') or _may_be_comment(line):
            continue
        splits = {separator: _split(line, separator) for separator in "\t,;| "}
        for separator, cells in splits.items():
            # Any words may stand side by side in a sentence, so a heading with spaces must be the first line.
            is_heading = is_known_heading(cells) or _heads_unknown_columns(
                cells, separator, lines[place + 1 :], outside
            )
            if is_heading and not (titles and separator == " "):
                for title in titles:
                    remarks.count("title lines above the heading were set aside", title)
                return cells, separator, lines[place + 1 :]
        titles.append(number)
        has_tag = any(parse_tag(cell, outside) for cells in splits.values() for cell in cells[1:])
        if has_tag or len(titles) > _MOST_TITLE_LINES:
            break
    return None, "", lines


def _heads_unknown_columns(cells: list[str], separator: str, below: Sequence[Line], outside: str) -> bool:
    """Whether a row is a heading: `token`, beside words that are not tags and never recur in their columns."""
    if separator == " " or len(cells) < 2 or not {"token", "tokens"} & {cell.strip().lower() for cell in cells}:
        return False
    rows = [fields for _, line in below[:_SAMPLE_LINES] if (fields := _split(line, separator))]
    recurs = any(len(row) == len(cells) and any(map(str.__eq__, cells, row)) for row in rows if row != cells)
    return bool(rows) and not recurs and not any(parse_tag(cell, outside) or cell.isdecimal() for cell in cells)


def _find_separator(sample: Sequence[str], outside: str) -> str:
    """Choose one separator for the whole file, so that a token with a space in it changes nothing."""

    def splits_most(separator: str) -> bool:
        return 2 * sum(separator in line.strip(" \t") for line in sample) >= max(len(sample), 1)

    def sets_tags_apart(separator: str) -> bool:
        return any(parse_tag(field, outside) for line in sample[:50] for field in _split(line, separator))

    def makes_even_columns(separator: str) -> bool:
        rows = [fields for line in sample if (fields := _split(line, separator))]
        is_everywhere = len(rows) > 1 and all(separator in line for line in sample)
        return is_everywhere and len(set(map(len, rows))) == 1 and not splits_most(" ")

    if splits_most("\t"):
        return "\t"
    for mark in ",;|":
        if splits_most(mark) and (sets_tags_apart(mark) or makes_even_columns(mark)):
            return mark
    return " " if splits_most(" ") else ""


def _split(line: str, separator: str) -> list[str]:
    """Split a line into fields.

    A blank line has none. Empty fields at the end, which spreadsheets add, are not columns.
    """
    if not line.strip(" \t"):
        return []
    if separator == " ":
        return _SPACES.split(line.strip(" \t"))
    if separator in (",", ";"):
        fields = [cell.strip(" ") or cell for cell in split_csv(line, separator)]
    else:
        fields = line.split(separator or "\t")
    while fields and not fields[-1].strip(" "):
        fields.pop()
    return fields


def _may_be_comment(line: str) -> bool:
    return line.startswith(("# ", "#\t")) or _METADATA.match(line) is not None


def _is_token_row(line: str, fields: list[str], width: int | None, annotations: set[str], outside: str) -> bool:
    """Whether a line that starts like a comment is a row, as `# _ _ O` is. `annotations` are the other rows'."""
    if line.strip() == "#":
        return True
    if line.startswith("#\t"):
        return len(fields) == width or any(parse_tag(field, outside) for field in fields[1:])
    if len(fields) < 2 or width not in (None, len(fields)):
        return False
    return any(parse_tag(field, outside) for field in fields[1:]) or annotations.issuperset(fields[1:])
