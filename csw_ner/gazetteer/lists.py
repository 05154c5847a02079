"""Users' own lists of names."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.gazetteer.index import Gazetteer, Name
from csw_ner.storage.cache import cached
from csw_ner.storage.hashing import hash_file
from csw_ner.storage.lines import DEFAULT_ENCODING, StrPath, read_lines

GazetteerSource = StrPath | Gazetteer

_TYPE = re.compile(r"\w[\w./-]*")
_TYPED_PATH = re.compile(r"(?P<type>\w[\w.-]*)=(?P<path>.+)")
_HEADINGS = {"name": "name", "type": "type", "label": "type", "lang": "lang", "language": "lang"}
_WORTH_CACHING_BYTES = 500_000


def load_gazetteer(*sources: GazetteerSource, encoding: str = DEFAULT_ENCODING) -> Gazetteer:
    """Combine saved indexes, tables of name and type, and plain lists given as `TYPE=FILE`."""
    return sum((_load(source, encoding) for source in sources), Gazetteer())


def as_sources(sources: GazetteerSource | Iterable[GazetteerSource] | None) -> list[GazetteerSource]:
    return [sources] if isinstance(sources, str | os.PathLike | Gazetteer) else list(sources or ())


def split_source(source: StrPath) -> tuple[str | None, Path]:
    """The type and the path of `TYPE=FILE`; no type for a plain path."""
    typed = None if Path(source).exists() else _TYPED_PATH.fullmatch(str(source))
    return (typed["type"], Path(typed["path"])) if typed else (None, Path(source))


def read_names(source: StrPath, encoding: str = DEFAULT_ENCODING) -> Iterator[Name]:
    """The names of `TYPE=FILE`, or of a table of name, type and optionally language."""
    entity_type, path = split_source(source)
    lines = ((number, line) for number, line in read_lines(path, encoding) if line.strip(" \t,;"))
    if entity_type is None:
        yield from _read_table(lines, path)
        return
    for number, line in lines:
        if "\t" in line.strip():
            raise InputError(f"{path}, line {number}: has columns, but TYPE=FILE takes one name on each line.")
        yield Name(line.strip(), entity_type)


def _load(source: GazetteerSource, encoding: str) -> Gazetteer:
    if isinstance(source, Gazetteer):
        return source
    entity_type, path = split_source(source)
    if path.is_dir():
        return Gazetteer.open(path)

    def build() -> Gazetteer:
        return Gazetteer(read_names(source, encoding))

    if path.is_file() and path.stat().st_size > _WORTH_CACHING_BYTES:
        key = [hash_file(path), entity_type, encoding]
        return cached("names", key, lambda entry: build().save(entry), Gazetteer.open)
    return build()


def _read_table(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[Name]:
    separator, columns = "", {"name": 0, "type": 1, "lang": 2}
    spellings: dict[str, str] = {}
    for number, line in lines:
        is_first = not separator
        if "\t" not in line and line.startswith("# "):
            continue
        separator = separator or next((mark for mark in "\t;," if mark in line), "\t")
        cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
        fields = [cell.strip() for cell in cells]
        if is_first:
            headings = {_HEADINGS.get(field.lower(), ""): index for index, field in reversed([*enumerate(fields)])}
            if {"name", "type"} <= set(headings):
                columns = headings
                continue
        name, entity_type, language = (
            fields[columns[role]] if columns.get(role, len(fields)) < len(fields) else ""
            for role in ("name", "type", "lang")
        )
        if not name or (entity_type not in spellings.values() and not _TYPE.fullmatch(entity_type)):
            raise InputError(
                f"{path}, line {number}: expected a name, a tab and a type, found {line[:80]!r}. "
                f"For a plain list of names, give its type: PER={path}"
            )
        if spellings.setdefault(entity_type.casefold(), entity_type) != entity_type:
            raise InputError(
                f"{path}, line {number}: the types '{entity_type}' and '{spellings[entity_type.casefold()]}' "
                "differ only in letter case. Spell the type one way."
            )
        yield Name(name, entity_type, language)
