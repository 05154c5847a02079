"""Outputs appear whole or not at all: each is written as a draft, then renamed into its place.

A folder that exists is replaced from inside, a file at a time, so it keeps its mode and the user's own files, and may
be a mount point. Its manifest moves in last. If a kill cuts that short, the next run that touches the folder finishes
it.
"""

import errno
import glob
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from csw_ner.errors import InputError, WriteError
from csw_ner.files.hashing import MANIFEST
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import note_output

_READY, _OBSOLETE = "ready", "obsolete.json"


@contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds."""
    target = _file_target(path)
    with _scratch(target) as scratch:
        draft = scratch / f"new{target.suffix}"
        yield draft
        _flush(draft)
        _replace(draft, target)


def write_text(path: StrPath, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomic_folder(path: StrPath, replaceable: Collection[str] = ()) -> Iterator[Path]:
    """Yield a folder to fill. If the block succeeds, its files take the place of the `replaceable` ones in `path`."""
    target = Path(path).resolve()
    with _scratch(target) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        yield draft
        names = _files_in(draft)
        for name in names:
            _flush(draft / name)
            if not is_inside(target, name) or (name not in replaceable and os.path.lexists(target / name)):
                raise InputError(f"{target / name} was not written by csw_ner, and is in the way. Move it elsewhere.")
        if target.is_dir():
            (scratch / _OBSOLETE).write_text(json.dumps(sorted(set(replaceable) - set(names))))
            draft.rename(scratch / _READY)
        else:
            draft.rename(target)


def check_writable(path: StrPath) -> None:
    """Fail now, not after an hour of work, if the file `path` cannot be written or is an input of this run."""
    target = _file_target(path)
    note_output(Path(path))
    with _scratch(target):
        pass


def check_folder_writable(path: StrPath) -> None:
    target = Path(path).resolve()
    with _scratch(target):
        pass


def finish_interrupted_writes(target: Path) -> None:
    """A draft that is not locked was left by a killed run."""
    for used in _workplace(target).glob(f"{glob.escape(_side_prefix(target))}draft-*/in-use"):
        with suppress(Timeout, OSError), FileLock(used.with_name("lock"), blocking=False):
            _finish(used.parent, target)


def side_path(path: StrPath, suffix: str) -> Path:
    """Return a hidden place that belongs to an output folder, such as its checkpoints'."""
    target = Path(path).resolve()
    return _workplace(target) / f"{_side_prefix(target)}{suffix}"


def contents_of(folder: Path) -> list[Path]:
    """Return what a folder holds, less our hidden places and a new volume's own."""
    ours = _side_prefix(folder.resolve())
    return [entry for entry in folder.iterdir() if not entry.name.startswith(ours) and entry.name != "lost+found"]


@contextmanager
def sole_use(lock: Path, refusal: str) -> Iterator[None]:
    """Hold a lock, or refuse at once. The system frees it when its owner dies."""
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise InputError(refusal) from None
    except OSError as error:
        raise WriteError(f"Cannot write in {lock.parent}: {error.strerror}.") from error
    with held:
        yield


def is_inside(folder: Path, name: str) -> bool:
    """Whether a name from a manifest stays in its folder, through any links."""
    return (folder / name).resolve().is_relative_to(folder.resolve())


def _workplace(target: Path) -> Path:
    """Return where an output's hidden places lie: beside it, or inside it if it is a mounted volume."""
    is_volume = target.is_dir() and (os.path.ismount(target) or not os.access(target.parent, os.W_OK))
    return target if is_volume else target.parent


def _side_prefix(target: Path) -> str:
    return f".{target.name[:100]}."


def _file_target(path: StrPath) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """Yield a private, locked folder."""
    workplace = _workplace(target)
    try:
        workplace.mkdir(parents=True, exist_ok=True)
        finish_interrupted_writes(target)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_side_prefix(target)}draft-", dir=workplace))
        with FileLock(scratch / "lock"):
            try:
                (scratch / "in-use").touch()  # only once locked, or another run could clear it in between
                yield scratch
            finally:
                _finish(scratch, target)
        shutil.rmtree(scratch, ignore_errors=True)  # Windows could not delete the lock while it was held
    except OSError as error:
        raise WriteError(f"Cannot write {target}: {error.strerror or error}.") from error


def _finish(scratch: Path, target: Path) -> None:
    """Move a draft in if it is ready, and clear the scratch folder. Repeating any step does no harm."""
    if (scratch / _READY).exists():
        for name in json.loads((scratch / _OBSOLETE).read_bytes()):
            if is_inside(target, name):
                (target / name).unlink(missing_ok=True)
                with suppress(OSError):  # unless it still holds something
                    for emptied in Path(name).parents[:-1]:
                        (target / emptied).rmdir()
        for name in sorted(_files_in(scratch / _READY), key=lambda name: name == MANIFEST):
            if is_inside(target, str(Path(name).parent)):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                _replace(scratch / _READY / name, target / name)
    shutil.rmtree(scratch, ignore_errors=True)


def _files_in(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]


def _replace(draft: Path, target: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV):
            raise
        # No rename reaches into a bind mount. A new file spares the old one's readers, unless it is the mount itself.
        with suppress(OSError):
            target.unlink()
        shutil.move(draft, target)


def _flush(file: Path) -> None:
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
