"""Outputs appear whole or not at all: each is written beside its place, then renamed into it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    with _scratch_beside(target) as scratch:
        draft = scratch / target.name
        yield draft
        _flush(draft)
        draft.replace(target)


def write_text(path: StrPath, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield a folder to fill, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    with _scratch_beside(target) as scratch:
        draft, previous = scratch / "new", scratch / "previous"
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        try:
            if target.exists():
                target.rename(previous)
            draft.rename(target)
        finally:
            if previous.exists() and not target.exists():
                previous.rename(target)


def check_writable(path: StrPath) -> None:
    """Fail now, not after an hour of work, if nothing can be written beside `path`."""
    with _scratch_beside(Path(path).resolve()):
        pass


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error


def _flush(file: Path) -> None:
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
