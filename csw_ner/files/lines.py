"""The one place where bytes become lines of text, and the TOML files that are read through it."""

import io
import json
import lzma
import os
import re
import sys
import tomllib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.protection import note_input
from csw_ner.limits import MAX_JSON_CHARACTERS, MAX_LINE_CHARACTERS, MAX_TOML_DEPTH

SIGNATURE_BYTES = 8

_AS_TEXT = "Save it as CSV or JSON lines first."
_RENAME = "Give it the suffix {}, and it will be read."
_SIGNATURES = {
    b"PAR1\x15": ("a Parquet file", _AS_TEXT),
    b"ARROW1": ("an Arrow file", _AS_TEXT),
    b"\xff\xff\xff\xff": ("an Arrow stream", _AS_TEXT),
    b"SQLite f": ("an SQLite database", _AS_TEXT),
    b"\xd0\xcf\x11\xe0": ("an Excel or Word file (xls, doc)", _AS_TEXT),
    b"%PDF-": ("a PDF file", "Extract its text first."),
    b"PK\x03\x04": ("a zip archive", "Unpack it first."),
    b"7z\xbc\xaf": ("a 7z archive", "Unpack it first."),
    b"Rar!\x1a": ("a RAR archive", "Unpack it first."),
    b"\x1f\x8b": ("compressed with gzip", _RENAME.format(".gz")),
    b"BZh91AY": ("compressed with bzip2", _RENAME.format(".bz2")),
    b"\xfd7zXZ": ("compressed with xz", _RENAME.format(".xz")),
    b"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _RENAME.format(".zst")),
    **{bytes([0x80, protocol]): ("a pickle", "Pickles can run code, so none is read.") for protocol in range(2, 6)},
}
# These are zip archives or have no signature, so their names say more than their first bytes.
_SUFFIXES = {
    ".xlsx": ("an Excel workbook (xlsx)", _AS_TEXT),
    ".ods": ("an OpenDocument spreadsheet (ods)", _AS_TEXT),
    ".docx": ("a Word document (docx)", "Save it as plain text first."),
    ".parquet": ("a Parquet file", _AS_TEXT),
    ".spacy": ("a spaCy DocBin", _AS_TEXT),
    ".tar": ("a tar archive", "Unpack it first."),
    ".tgz": ("a tar archive", "Unpack it first."),
}


def refuse_foreign(path: Path, start: bytes) -> None:
    """Refuse a format that is not text, by the suffix of `path` or by the first bytes of its content."""
    by_content = (found for signature, found in _SIGNATURES.items() if start.startswith(signature))
    if found := _SUFFIXES.get(path.suffix.lower()) or next(by_content, None):
        raise InputError(f"{path} is {found[0]}, which cannot be read as it is. {found[1]}")


StrPath = str | os.PathLike[str]
Line = tuple[int, str]
"""A line's number, and its text without the ending."""

DEFAULT_ENCODING = "utf-8-sig"
STDIN = "-"

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".lz4")
# Excel reads and writes this line above a table. The separator shows in the table itself too.
_SEPARATOR_HINT = re.compile(r"sep=[,;|\t]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class BadLine(str):
    """Stands in for a line that cannot be read. It is empty, `fault` says why, and `content` is how it starts."""

    fault: str
    content: str


def content_of(line: str) -> str:
    return line.content if isinstance(line, BadLine) else line


def read_lines(
    path: StrPath, encoding: str = DEFAULT_ENCODING, *, long_json: bool = False, keep_going: bool = False
) -> Iterator[Line]:
    """Yield a file's numbered lines.

    `-` is standard input. With `long_json`, a first line that opens JSON may be far longer than others.
    With `keep_going`, a line that would be refused comes as a `BadLine`.
    """
    try:
        with open_bytes(path) as content:
            stream = io.TextIOWrapper(content, encoding, "surrogateescape" if keep_going else "strict", newline="")
            pieces = iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 2), "")
            number, ended_in_return = 0, False
            for raw in pieces:
                # On Windows, Python's csv module ends each row with CR CR LF.
                is_rest_of_ending, ended_in_return = ended_in_return and raw == "\r\n", raw.endswith("\r")
                if is_rest_of_ending:
                    continue
                number, limit = number + 1, MAX_LINE_CHARACTERS
                if long_json and number == 1 and raw.startswith(("[", "{")) and not raw.endswith(("\n", "\r")):
                    raw, limit = raw + stream.readline(MAX_JSON_CHARACTERS), MAX_JSON_CHARACTERS
                # Joining files with `cat` leaves their byte order marks at the starts of lines.
                line = raw.rstrip("\r\n").removeprefix("\ufeff")
                if (
                    number == 1
                    and _SEPARATOR_HINT.fullmatch(line)
                    and {".csv", ".tsv"} & set(Path(str(path).lower()).suffixes)
                ):
                    continue
                if fault := _fault_in(line, limit, encoding, has_escapes=keep_going):
                    start, line = line[:MAX_LINE_CHARACTERS], BadLine()
                    line.content = start
                    line.fault = f"{path}, line {number}: {fault}"
                    if not keep_going:
                        raise InputError(line.fault)
                    while raw and not raw.endswith(("\n", "\r")):
                        raw = next(pieces, "")
                yield number, line
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not an encoding that Python knows.") from error


@contextmanager
def open_bytes(path: StrPath) -> Iterator[Any]:
    """Yield a file's content, decompressed if its suffix says so. A format that we do not read is refused by name."""
    try:
        with ExitStack() as stack:
            # Not sys.stdin itself: Python aborts at exit if another thread is still waiting on that.
            file = open(sys.stdin.fileno(), "rb", closefd=False) if path == STDIN else Path(path).open("rb")  # noqa: SIM115
            note_input(stack.enter_context(file).fileno())
            content = stack.enter_context(through_compression(file, path, "rb"))
            refuse_foreign(without_compression(path), content.peek(SIGNATURE_BYTES))
            yield content
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def through_compression(file: IO[bytes], path: StrPath, mode: str) -> Any:
    if without_compression(path) == Path(path):
        return file
    from smart_open.compression import compression_wrapper  # which takes a quarter of a second to import

    try:
        return compression_wrapper(file, mode, filename=str(path))
    except ImportError as error:
        extra = Path(path).suffix.lower().removeprefix(".")
        raise InputError(f"{path} needs another package: pip install 'smart_open[{extra}]'") from error


def without_compression(path: StrPath) -> Path:
    return Path(path).with_suffix("") if Path(path).suffix.lower() in _COMPRESSIONS else Path(path)


def read_toml(path: StrPath) -> dict[str, Any]:
    return parse_toml("\n".join(line for _, line in read_lines(path)), str(path))


def read_json(file: Path) -> dict[str, Any]:
    note_input(file)
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{file} is not a JSON object: {error}") from error


def parse_toml(text: str, name: str) -> dict[str, Any]:
    too_deep = InputError(f"{name} is nested past the limit of {MAX_TOML_DEPTH} levels.")
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error
    level: list[Any] = [table]
    for _ in range(MAX_TOML_DEPTH):
        holders = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for holder in holders for item in holder if isinstance(item, dict | list)]
    if level:
        raise too_deep
    return table


def _fault_in(line: str, limit: int, encoding: str, has_escapes: bool) -> str | None:
    if len(line) > limit:
        return f"longer than the limit of {limit:,} characters."
    if "\0" in line:
        return (
            f"holds a NUL character, so it is not {encoding} text. "
            "If it is text, name its encoding with --encoding, such as utf-16-le."
        )
    if has_escapes and _ESCAPED_BYTE.search(line):
        return f"is not {encoding} text. If no line is, name the file's encoding with --encoding."
    return None


_KIND_NAMES: dict[type, str] = {str: "a string", list: "a list of strings", dict: "a table of strings"}


def is_description(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".toml"


def read_description(path: StrPath, kinds: Mapping[str, tuple[type, ...]]) -> tuple[Path, dict[str, Any]]:
    """Read a TOML description, and return the file that it names and its other keys.

    `kinds` gives what each of those may be.
    """
    table = read_toml(path)
    if not isinstance(file := table.pop("file", None), str) or is_description(file):
        raise InputError(f'{path} must name the file that it describes, as in file = "tweets.conll".')
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{path}: unknown key '{key}'. {did_you_mean(key, kinds)}")
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if not isinstance(value, kinds[key]) or not all(isinstance(part, str) for part in parts):
            raise InputError(f"{path}: {key} must be {' or '.join(_KIND_NAMES[kind] for kind in kinds[key])}.")
    return Path(path).parent / file, table
