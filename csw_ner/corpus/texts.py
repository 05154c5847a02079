"""Texts to tag, as a stream: the lines of a file, or one column of a table, of JSON lines or of Parquet."""

import logging
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from csw_ner.corpus.layouts.json_rows import parse_objects
from csw_ner.corpus.reading import read_corpus
from csw_ner.corpus.records import Record, csv_records, record_of, tsv_records
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.corpus.tokenizer import TokenizerName, split_sentences, within_limit
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, BadLine, Line, StrPath, content_of, read_lines, without_compression
from csw_ner.files.parquet import parquet_rows
from csw_ner.limits import check_tokens

logger = logging.getLogger(__name__)

Layout = Literal["lines", "csv", "tsv", "jsonl", "parquet"]

_SUFFIXES: dict[str, Layout] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
}
_CORPUS_SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes")
_SAMPLE_LINES = 100


def read_texts(
    path: StrPath,
    *,
    layout: Layout | None = None,
    column: str | None = None,
    separator: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    keep_going: bool = False,
) -> Iterator[Record]:
    """Yield a record for each text of a file.

    The suffix gives the layout, unless `layout` does. A `column` that is a number means a table with no heading.
    A bad row is refused or, with `keep_going`, comes as a record with an `error`.
    """
    if separator is not None and len(separator) != 1:
        raise InputError(f"--separator takes one character, not {separator!r}.")
    by_suffix = _SUFFIXES.get(without_compression(path).suffix.lower())
    if not (layout or by_suffix or column) and is_corpus(path, encoding):
        logger.warning("%s looks like a corpus, but each line is read as a text. `csw-ner submit` tags a corpus.", path)
    layout = layout or ("csv" if separator else by_suffix) or ("lines" if column is None else None)
    if layout == "parquet" or Path(path).is_dir():
        records = (record_of(row, column, f"{path}, row {n}") for n, row in enumerate(parquet_rows(path), 1))
    else:
        lines = read_lines(path, encoding, keep_going=keep_going)
        records = _records(lines, layout, column, separator, path, keep_going)
    for record in records:
        if record.error and not keep_going:
            raise InputError(record.error)
        yield record


def _records(
    lines: Iterator[Line], layout: Layout | None, column: str | None, separator: str | None, path: StrPath, blanks: bool
) -> Generator[Record, None, None]:
    """Yield the records of a file in a known or guessed layout.

    With `blanks`, a blank line among JSON lines has a record too, so that lines in equal lines out.
    """
    if layout == "lines":
        if column is not None:
            raise InputError("Plain lines have no columns: leave out --column, or name another --input-format.")
        for number, line in lines:
            if isinstance(line, BadLine):
                yield Record.unreadable(path, number, line.content, line.fault)
            else:
                yield Record(f"{path}, line {number}", line, {})
        return
    opening = []
    for number, line in lines:
        opening.append((number, line))
        if line.strip() or isinstance(line, BadLine):
            break
    else:
        return
    layout = layout or ("jsonl" if line.lstrip().startswith("{") else "tsv" if "\t" in line else "csv")
    if layout == "jsonl":
        yield from (_json_record(n, line, column, path) for n, line in chain(opening, lines) if blanks or line.strip())
    elif layout == "tsv":
        yield from tsv_records(chain(opening[-1:], lines), column or "text", path)
    else:
        yield from csv_records(chain(opening[-1:], lines), column or "text", separator, path)


def read_unlabelled(
    paths: Iterable[StrPath], tokenizer: TokenizerName, encoding: str = DEFAULT_ENCODING
) -> Iterator[list[Sentence]]:
    """Yield the sentences of each text in files of texts, and in corpora, whose tags are left behind."""
    for path in paths:
        if is_corpus(path, encoding):
            yield from ([Sentence(sentence.tokens)] for sentence in read_corpus(path, encoding=encoding))
            continue
        for place, text, *_ in read_texts(path, encoding=encoding):
            sentences = split_sentences(text, tokenizer) if isinstance(text, str) else list(within_limit(text))
            for words in sentences:
                check_tokens(words, place)
            yield list(map(Sentence, sentences))


def is_corpus(path: StrPath, encoding: str) -> bool:
    """Whether a file has a token on each line, by its suffix or by its tags. A pipe cannot be looked into."""
    if without_compression(path).suffix.lower() in _CORPUS_SUFFIXES:
        return True
    if not Path(path).is_file() or Path(path).suffix.lower() == ".parquet":
        return False
    sample = islice((line for _, line in read_lines(path, encoding, keep_going=True) if line.strip()), _SAMPLE_LINES)
    rows = [line.replace(",", " ").replace(";", " ").replace("|", " ").split()[1:] for line in sample]
    tagged = [
        row for row in rows if any(cell == OUTSIDE or (cell[0].isupper() and parse_tag(cell)) for cell in row[-2:])
    ]
    return 2 * len(tagged) > len(rows)


def _json_record(number: int, line: str, column: str | None, path: StrPath) -> Record:
    place = f"{path}, line {number}"
    if not line.strip():
        return Record.unreadable(
            path, number, content_of(line), line.fault if isinstance(line, BadLine) else f"{place}: is blank."
        )
    try:
        ((_, fields),) = parse_objects([(number, line)], path)
    except InputError as error:
        return Record.unreadable(path, number, line, str(error))
    return record_of(fields, column, place)
