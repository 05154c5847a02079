"""The one place where bytes become lines of text."""

import os
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from csw_ner.errors import InputError
from csw_ner.limits import MAX_LINE_CHARACTERS

StrPath = str | os.PathLike[str]
DEFAULT_ENCODING = "utf-8-sig"
STDIN = "-"


def read_lines(path: StrPath, encoding: str = DEFAULT_ENCODING) -> Iterator[tuple[int, str]]:
    """Yield (line number, line without its ending). `-` is standard input."""
    try:
        with _open(path, encoding) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                line = line.removesuffix("\n")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{path}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
                    )
                if "\0" in line:
                    raise InputError(
                        f"{path}, line {number}: holds a NUL character, so it is not {encoding} text. "
                        "If it is text, name its encoding with --encoding, such as utf-16-le."
                    )
                # Joining files with `cat` leaves their byte order marks at the starts of lines.
                yield number, line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not an encoding that Python knows.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_toml(path: StrPath) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _open(path: StrPath, encoding: str) -> TextIO:
    if path == STDIN:
        # Not sys.stdin itself: Python aborts at exit if another thread is still waiting on that.
        return open(sys.stdin.fileno(), encoding=encoding, closefd=False)
    return Path(path).open(encoding=encoding)
