"""Outputs appear whole or not at all: each is written beside its place, then renamed into it.

A mount point, such as a Docker volume, cannot be renamed. There the draft lies inside, and its manifest moves in last.
"""

import ctypes
import errno
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from csw_ner.errors import InputError, WriteError
from csw_ner.storage.hashing import MANIFEST
from csw_ner.storage.lines import StrPath

_AT_WORKING_FOLDER, _RENAME_EXCHANGE = -100, 2


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds."""
    target = _file_target(path)
    with _scratch(target, target.parent) as scratch:
        draft = scratch / f"new{target.suffix}"
        yield draft
        _flush(draft)
        try:
            draft.replace(target)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(draft, target)  # a single file that is mounted can only be written over


def write_text(path: StrPath, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """Yield a folder to fill, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    with _scratch(target, _workplace(target)) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        for file in draft.rglob("*"):
            if file.is_file():
                _flush(file)
        if scratch.parent == target:
            _move_in(draft, target, scratch / "replaced")
        elif not (target.exists() and _exchange(draft, target)):
            if target.exists():
                target.rename(scratch / "previous")
            draft.rename(target)


def check_writable(path: StrPath, *inputs: StrPath) -> None:
    """Fail now, not after an hour of work, if the file `path` cannot be written or is one of the `inputs`."""
    target = _file_target(path)
    if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise InputError(f"Writing {path} would overwrite an input. Choose another place.")
    with _scratch(target, target.parent):
        pass


def check_folder_writable(path: StrPath) -> None:
    target = Path(path).resolve()
    with _scratch(target, _workplace(target)):
        pass


def side_path(path: StrPath, suffix: str) -> Path:
    """A hidden place that belongs to an output folder and outlasts its replacement, such as its checkpoints'."""
    target = Path(path).resolve()
    return _workplace(target) / f"{_side_prefix(target)}{suffix}"


def contents_of(folder: Path) -> list[Path]:
    """What a folder holds, less our hidden places and a new volume's own."""
    ours = _side_prefix(folder.resolve())
    return [entry for entry in folder.iterdir() if not entry.name.startswith(ours) and entry.name != "lost+found"]


@contextmanager
def sole_use(lock: Path, refusal: str) -> Iterator[None]:
    """Hold a lock, or refuse at once. The system frees it when its owner dies."""
    from filelock import FileLock, Timeout

    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise InputError(refusal) from None
    except OSError as error:
        raise WriteError(f"Cannot write in {lock.parent}: {error.strerror}.") from error
    with held:
        yield


def _side_prefix(target: Path) -> str:
    return f".{target.name[:100]}."


def _workplace(folder: Path) -> Path:
    """Beside a folder or, if nothing can be renamed from there into its place, inside it."""
    if not folder.is_dir():
        return folder.parent
    try:
        # Linux refuses to rename across mounts before it looks for the file, which shows a bind mount too.
        (folder / ".csw-ner-absent").rename(folder.parent / ".csw-ner-absent")
    except OSError as error:
        if error.errno == errno.EXDEV:
            return folder
    return folder if os.path.ismount(folder) or not os.access(folder.parent, os.W_OK) else folder.parent


def _move_in(draft: Path, target: Path, replaced: Path) -> None:
    """The old manifest leaves first and the new one comes last, so no mixture of the two can pass for whole."""
    replaced.mkdir()
    for entry in sorted(contents_of(target), key=lambda entry: entry.name != MANIFEST):
        entry.rename(replaced / entry.name)
    replaced.rename(replaced.with_name("discarded"))
    _finish_moving_in(draft, target)


def _finish_moving_in(draft: Path, target: Path) -> None:
    for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == MANIFEST):
        entry.rename(target / entry.name)


def _file_target(path: StrPath) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def _scratch(target: Path, workplace: Path) -> Iterator[Path]:
    """A locked folder. One that is not locked was left by a killed run, and is cleared by the next."""
    from filelock import FileLock, Timeout

    prefix = f"{_side_prefix(target)}draft-"
    try:
        workplace.mkdir(parents=True, exist_ok=True)
        for used in workplace.glob(f"{glob.escape(prefix)}*/in-use"):
            with suppress(Timeout, OSError), FileLock(used.with_name("lock"), blocking=False):
                _clear(used.parent, target)
        scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=workplace))
        try:
            with FileLock(scratch / "lock"):
                (scratch / "in-use").touch()  # only once locked, or another run could clear it in between
                yield scratch
        finally:
            _clear(scratch, target)
    except OSError as error:
        raise WriteError(f"Cannot write {target}: {error.strerror or error}.") from error


def _clear(scratch: Path, target: Path) -> None:
    """A replacement that was cut short is undone or, if the old contents had all left, finished."""
    if (scratch / "replaced").exists():
        _finish_moving_in(scratch / "replaced", target)
    if (scratch / "discarded").exists() and (scratch / "new").exists():
        _finish_moving_in(scratch / "new", target)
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
