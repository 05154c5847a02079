"""Texts to tag, as a stream: the lines of a file, or one column of a table or of JSON lines."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

from csw_ner.corpus.jsonl import parse_objects
from csw_ner.corpus.reading import read_corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.limits import MAX_LINE_CHARACTERS, check_sentence_size
from csw_ner.storage.lines import DEFAULT_ENCODING, StrPath, read_lines
from csw_ner.text.tokenizer import TokenizerName, tokenize

Layout = Literal["lines", "csv", "tsv", "jsonl"]

_SUFFIXES: dict[str, Layout] = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}


class Record(NamedTuple):
    line: int
    text: str | list[str]
    """Raw text, or tokens."""
    fields: dict[str, Any]
    """All of its row or object."""

    @property
    def joined(self) -> str:
        return self.text if isinstance(self.text, str) else " ".join(self.text)


def read_texts(
    path: StrPath, *, layout: Layout | None = None, column: str | None = None, encoding: str = DEFAULT_ENCODING
) -> Iterator[Record]:
    """The suffix gives the layout, unless `layout` does. A `column` that is a number means a table with no heading."""
    layout = layout or _SUFFIXES.get(Path(path).suffix.lower()) or ("lines" if column is None else None)
    lines = read_lines(path, encoding)
    if layout == "lines":
        if column is not None:
            raise InputError("Plain lines have no columns: leave out --column, or name another --input-format.")
        yield from (Record(number, line, {}) for number, line in lines)
        return
    first = next(((number, line) for number, line in lines if line.strip()), None)
    if first is None:
        return
    layout = layout or ("jsonl" if first[1].lstrip().startswith("{") else "tsv" if "\t" in first[1] else "csv")
    if layout == "jsonl":
        for number, fields in parse_objects(chain([first], lines), path):
            key = column or ("tokens" if "tokens" in fields and "text" not in fields else "text")
            yield Record(number, _text_of(fields, key, f"{path}, line {number}"), fields)
    else:
        yield from _table_records(_rows(first, lines, layout, path), column or "text", path)


def read_unlabelled(paths: Iterable[StrPath], tokenizer: TokenizerName) -> Iterator[Sentence]:
    """The texts of these files as sentences. Blank ones give none."""
    for path in paths:
        if Path(path).suffix.lower() == ".conll":
            yield from (Sentence(sentence.tokens) for sentence in read_corpus(path))
            continue
        for line, text, _ in read_texts(path):
            tokens = [token.text for token in tokenize(text, tokenizer)] if isinstance(text, str) else text
            check_sentence_size(tokens, f"{path}, line {line}")
            if tokens:
                yield Sentence(tokens)


def _text_of(fields: dict[str, Any], key: str, where: str) -> str | list[str]:
    if key not in fields:
        raise InputError(f"{where}: there is no field '{key}'. Name one with --column. {did_you_mean(key, fields)}")
    text = "" if fields[key] is None else fields[key]
    if not (isinstance(text, str) or (isinstance(text, list) and all(isinstance(word, str) for word in text))):
        raise InputError(f"{where}: '{key}' is neither a string nor a list of strings.")
    return text


def _rows(
    first: tuple[int, str], rest: Iterator[tuple[int, str]], layout: Layout, path: StrPath
) -> Iterator[tuple[int, list[str]]]:
    """Tweets are full of quotes, so these have no meaning in tab-separated text."""
    if layout == "tsv":
        yield from ((number, line.split("\t")) for number, line in chain([first], rest) if line.strip())
        return
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    separator = max(",;\t", key=first[1].count)
    reader = csv.reader((line + "\n" for _, line in chain([first], rest)), delimiter=separator, strict=True)
    number = first[0]
    try:
        for row in reader:
            if len(row) > 1 or "".join(row).strip():
                yield number, row
            number = first[0] + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: its quotes do not pair up ({error}).") from error


def _table_records(rows: Iterator[tuple[int, list[str]]], column: str, path: StrPath) -> Iterator[Record]:
    first = next(rows)
    heading = [cell.strip() for cell in first[1]]
    if column.isdecimal():
        heading, rows = [str(number + 1) for number in range(len(heading))], chain([first], rows)
    heading = [name or str(number) for number, name in enumerate(heading, 1)]
    if len(set(heading)) < len(heading):
        raise InputError(f"{path}, line {first[0]}: two columns have the same heading.")
    key = column if column in heading else next((name for name in heading if name.lower() == column.lower()), None)
    if key is None:
        raise InputError(
            f"{path} has no column '{column}'. Name one with --column, or pass --input-format lines. "
            f"{did_you_mean(column, heading)}"
        )
    for number, row in rows:
        if len(row) < len(heading) or any(cell.strip() for cell in row[len(heading) :]):
            raise InputError(f"{path}, line {number}: expected {len(heading)} columns, found {len(row)}.")
        fields = dict(zip(heading, row))
        yield Record(number, fields[key], fields)
