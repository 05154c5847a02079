"""Outputs appear whole or not at all: each is written beside its place, then renamed into it."""

import ctypes
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath

_AT_WORKING_FOLDER, _RENAME_EXCHANGE = -100, 2


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds."""
    target = _file_target(path)
    with _scratch_beside(target) as scratch:
        draft = scratch / f"new{target.suffix}"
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
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        if not (target.exists() and _exchange(draft, target)):
            if target.exists():
                target.rename(scratch / "previous")
            draft.rename(target)


def check_writable(path: StrPath, *inputs: StrPath) -> None:
    """Fail now, not after an hour of work, if the file `path` cannot be written or is one of the `inputs`."""
    target = _file_target(path)
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise InputError(f"Writing {path} would overwrite an input. Choose another place.")
    check_writable_beside(target)


def check_writable_beside(path: StrPath) -> None:
    with _scratch_beside(Path(path).resolve()):
        pass


def _file_target(path: StrPath) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """A locked folder. One that is not locked was left by a killed run, and is cleared by the next."""
    from filelock import FileLock, Timeout

    prefix = f".{target.name[:100]}.draft-"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for used in target.parent.glob(f"{glob.escape(prefix)}*/in-use"):
            with suppress(Timeout, OSError), FileLock(used.with_name("lock"), blocking=False):
                _clear(used.parent, target)
        scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
        try:
            with FileLock(scratch / "lock"):
                (scratch / "in-use").touch()  # only once locked, or another run could clear it in between
                yield scratch
        finally:
            _clear(scratch, target)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from error


def _clear(scratch: Path, target: Path) -> None:
    if (scratch / "previous").exists() and not target.exists():
        (scratch / "previous").rename(target)
    shutil.rmtree(scratch, ignore_errors=True)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step where the system can, which Python has no call for."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    here = _AT_WORKING_FOLDER
    return rename is not None and rename(here, bytes(first), here, bytes(second), _RENAME_EXCHANGE) == 0


def _flush(file: Path) -> None:
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
