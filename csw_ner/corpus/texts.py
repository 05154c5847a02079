"""Texts to tag, as a stream: the lines of a file, or one column of a table or of JSON lines."""

import csv
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from csw_ner.corpus.layouts.json_rows import parse_objects
from csw_ner.corpus.reading import read_corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError, did_you_mean
from csw_ner.limits import MAX_LINE_CHARACTERS, check_tokens
from csw_ner.storage.lines import DEFAULT_ENCODING, Line, StrPath, read_lines, without_compression
from csw_ner.storage.tables import split_csv
from csw_ner.text.sentences import split_sentences, within_limit
from csw_ner.text.tokenizer import TokenizerName

logger = logging.getLogger(__name__)

Layout = Literal["lines", "csv", "tsv", "jsonl"]

_SUFFIXES: dict[str, Layout] = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
_CORPUS_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes")
_SAMPLE_LINES = 100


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
    path: StrPath,
    *,
    layout: Layout | None = None,
    column: str | None = None,
    separator: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Iterator[Record]:
    """The suffix gives the layout, unless `layout` does. A `column` that is a number means a table with no heading."""
    if separator is not None and len(separator) != 1:
        raise InputError(f"--separator takes one character, not {separator!r}.")
    by_suffix = _SUFFIXES.get(without_compression(path).suffix.lower())
    if not (layout or by_suffix or column) and is_corpus(path, encoding):
        logger.warning("%s looks like a corpus, but each line is read as a text. `csw-ner submit` tags a corpus.", path)
    layout = layout or ("csv" if separator else by_suffix) or ("lines" if column is None else None)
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
    lines = chain([first], lines)
    if layout == "jsonl":
        for number, fields in parse_objects(lines, path):
            key = column or ("tokens" if "tokens" in fields and "text" not in fields else "text")
            yield Record(number, _text_of(fields, key, f"{path}, line {number}"), fields)
    elif layout == "tsv":
        # Tweets are full of quotes, so these have no meaning in tab-separated text.
        yield from _table_records(((number, line.split("\t")) for number, line in lines), column or "text", path)
    else:
        if separator is None:
            separator, lines = _find_separator(lines, column or "text", path)
        yield from _table_records(_csv_rows(lines, first[0], separator, path), column or "text", path)


def read_unlabelled(
    paths: Iterable[StrPath], tokenizer: TokenizerName, encoding: str = DEFAULT_ENCODING
) -> Iterator[Sentence]:
    """The sentences of files of texts, and of corpora, whose tags are left behind."""
    for path in paths:
        if is_corpus(path, encoding):
            yield from (Sentence(sentence.tokens) for sentence in read_corpus(path, encoding=encoding))
            continue
        for line, text, _ in read_texts(path, encoding=encoding):
            for words in split_sentences(text, tokenizer) if isinstance(text, str) else within_limit(text):
                check_tokens(words, f"{path}, line {line}")
                yield Sentence(words)


def is_corpus(path: StrPath, encoding: str) -> bool:
    """Whether a file has a token on each line, by its suffix or by its tags. A pipe cannot be looked into."""
    if without_compression(path).suffix.lower() in _CORPUS_SUFFIXES:
        return True
    if not Path(path).is_file():
        return False
    sample = islice((line for _, line in read_lines(path, encoding) if line.strip()), _SAMPLE_LINES)
    rows = [line.replace(",", " ").replace(";", " ").replace("|", " ").split()[1:] for line in sample]
    tagged = [
        row for row in rows if any(cell == OUTSIDE or (cell[0].isupper() and parse_tag(cell)) for cell in row[-2:])
    ]
    return 2 * len(tagged) > len(rows)


def _text_of(fields: dict[str, Any], key: str, where: str) -> str | list[str]:
    if key not in fields:
        raise InputError(f"{where}: there is no field '{key}'. Name one with --column. {did_you_mean(key, fields)}")
    text = "" if fields[key] is None else fields[key]
    if not (isinstance(text, str) or (isinstance(text, list) and all(isinstance(word, str) for word in text))):
        raise InputError(f"{where}: '{key}' is neither a string nor a list of strings.")
    return text


def _find_separator(lines: Iterator[Line], column: str, path: StrPath) -> tuple[str, Iterator[Line]]:
    """The separator, and the lines again. More than the first is read only if that one leaves doubt."""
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


def _csv_rows(lines: Iterator[Line], first: int, separator: str, path: StrPath) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader((line + "\n" for _, line in lines), delimiter=separator, strict=True)
    number = first
    try:
        for row in reader:
            yield number, row
            number = first + reader.line_num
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
            f"{path} has no column '{column}' in its first row. Name one with --column, delete any title above the "
            "heading, or pass --input-format lines. "
            f"{did_you_mean(column, heading)}"
        )
    for number, row in rows:
        if len(row) < 2 and not "".join(row).strip():
            if len(heading) > 1:
                continue
            row = row or [""]  # with one column, a blank line is how a spreadsheet writes an empty cell
        if len(row) < len(heading) or any(cell.strip() for cell in row[len(heading) :]):
            raise InputError(f"{path}, line {number}: expected {len(heading)} columns, found {len(row)}.")
        fields = dict(zip(heading, row))
        yield Record(number, fields[key], fields)
