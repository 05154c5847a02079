"""A folder that one run at a time works in, and the log that the next one resumes from."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from csw_ner.errors import InputError, WriteError
from csw_ner.files.atomic import side_path, sole_use
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat

T = TypeVar("T")


@contextmanager
def claim_folder(kind: FolderFormat, path: StrPath, fields: dict[str, Any], *, force: bool) -> Iterator[Path]:
    """Lock the folder, and start it with a manifest of `fields` unless it has one. `force` starts it anew."""
    folder = Path(path).resolve()
    with sole_use(side_path(folder, "lock"), f"Another {kind.kind} is running in {path}."):
        if force or not kind.is_at(folder):
            with kind.writing(path, fields, force=force):
                pass
        kind.read(folder)
        yield folder


def read_log(log: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """Whatever follows the last newline is a line that a kill cut short."""
    entries = []
    for number, line in enumerate(log.read_bytes().split(b"\n")[:-1] if log.exists() else (), 1):
        try:
            entries += [parse(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(f"{log}, line {number} is damaged. Delete that line, and its run is repeated.") from error
    return entries


def append_to_log(log: Path, entry: dict[str, Any]) -> None:
    """The entry is on disk when this returns."""
    try:
        with log.open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise WriteError(f"Cannot write {log}: {error.strerror}.") from error
