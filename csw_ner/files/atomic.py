"""Outputs appear whole or not at all: each is written as a draft, then renamed into its place.

A folder that exists is replaced from inside, so it keeps its mode and the user's own files, and may be a mount point.
Its old files are first linked into a backup, and its manifest leaves first and comes back last. A failure puts the
backup back. After a kill, readers read the backup, and the next writer puts it back.
"""

import errno
import glob
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from csw_ner.errors import InputError, WriteError
from csw_ner.files.lines import StrPath, through_compression
from csw_ner.files.protection import MANIFEST, note_output, refuse_part_of_saved_folder, refuse_read_only

_BACKUP, _INCOMING = "backup", "incoming.json"


@contextmanager
def atomic_file(path: StrPath, *, is_ours: bool = False) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds. Only `is_ours` may alter a saved folder."""
    target = _file_target(path, is_ours)
    with _scratch(target) as scratch:
        draft = scratch / f"new{target.suffix}"
        yield draft
        _flush(draft)
        _replace(draft, target)


def write_text(path: StrPath, text: str, *, is_ours: bool = False) -> None:
    with atomic_file(path, is_ours=is_ours) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write files that belong together. All are on the disk before the first takes its place.

    A suffix such as `.gz` compresses a file.
    """
    with ExitStack() as stack:
        for path, content in contents.items():
            draft = stack.enter_context(atomic_file(path))
            with draft.open("wb") as file, through_compression(file, path, "wb") as out:
                out.write(content)
            _flush(draft)


@contextmanager
def atomic_folder(path: StrPath, replaceable: Collection[str] = ()) -> Iterator[Path]:
    """Yield a folder to fill. If the block succeeds, its files take the place of the `replaceable` ones in `path`."""
    target = _resolved(path)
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
            _replace_files(target, scratch, replaceable, names)
        else:
            draft.rename(target)


def check_writable(path: StrPath) -> None:
    """Fail now, not after an hour of work, if the file `path` cannot be written or is an input of this run."""
    note_output(Path(path))
    target = _file_target(path, is_ours=False)
    with _scratch(target):
        pass


def check_folder_writable(path: StrPath) -> None:
    target = _resolved(path)
    refuse_part_of_saved_folder(target)
    refuse_read_only(target)
    with _scratch(target):
        pass


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Fail now if any of these files in the folder is an input of this run, or cannot be replaced."""
    for name in names:
        note_output(folder / name)
        for part in (folder / name, (folder / name).parent):
            refuse_read_only(part)


def last_whole_version(folder: Path) -> Path:
    """Return the folder or, if a kill has cut its replacement short, the backup of what it held. Nothing is written."""
    if not folder.is_dir() or (folder / MANIFEST).exists():
        return folder
    backups = (scratch / _BACKUP for scratch in _scratches_of(_resolved(folder)) if (scratch / _INCOMING).exists())
    return next(backups, folder)


def side_path(path: StrPath, suffix: str) -> Path:
    """Return a hidden place that belongs to an output folder, such as its checkpoints'."""
    target = _resolved(path)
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


def _resolved(path: StrPath) -> Path:
    target = Path(os.path.realpath(path))
    if any(part.is_symlink() for part in (target, *target.parents)):
        raise InputError(f"Cannot write {path}: its links lead in a circle.")
    return target


def _file_target(path: StrPath, is_ours: bool) -> Path:
    target = _resolved(path)
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    if not is_ours:
        refuse_part_of_saved_folder(target)
    refuse_read_only(target)
    return target


def _scratches_of(target: Path) -> list[Path]:
    return sorted(_workplace(target).glob(f"{glob.escape(_side_prefix(target))}draft-*"))


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    """Yield a private, locked folder."""
    workplace = _workplace(target)
    try:
        workplace.mkdir(parents=True, exist_ok=True)
        for left in _scratches_of(target):
            if (left / "in-use").exists():
                with suppress(Timeout, OSError), FileLock(left / "lock", blocking=False):  # so its run was killed
                    _clear(left, target)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_side_prefix(target)}draft-", dir=workplace))
        with FileLock(scratch / "lock"):
            try:
                (scratch / "in-use").touch()  # only once locked, or another run could clear it in between
                yield scratch
            finally:
                _clear(scratch, target)
        shutil.rmtree(scratch, ignore_errors=True)  # Windows could not delete the lock while it was held
    except OSError as error:
        raise WriteError(f"Cannot write {target}: {error.strerror or error}.") from error


def _replace_files(target: Path, scratch: Path, old: Collection[str], new: Collection[str]) -> None:
    old = [name for name in old if is_inside(target, name) and (target / name).is_file()]
    (scratch / _BACKUP).mkdir()
    for name in old:
        _link(target / name, scratch / _BACKUP / name)
    (scratch / _INCOMING).write_text(json.dumps(sorted(new)))
    _remove(target, sorted(set(old) - set(new) | {MANIFEST}, key=lambda name: name != MANIFEST))
    for name in sorted(new, key=lambda name: name == MANIFEST):
        with suppress(FileNotFoundError):
            shutil.copymode(scratch / _BACKUP / name, scratch / "new" / name)
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        _replace(scratch / "new" / name, target / name)
    (scratch / _INCOMING).unlink()


def _clear(scratch: Path, target: Path) -> None:
    """Undo a replacement that did not finish, and remove the scratch folder. Repeating any step does no harm."""
    if (scratch / _INCOMING).exists() and target.is_dir() and not (target / MANIFEST).exists():
        kept = sorted(_files_in(scratch / _BACKUP), key=lambda name: name == MANIFEST)
        with suppress(ValueError):  # a list that was cut short shows that nothing had moved yet
            _remove(target, [*json.loads((scratch / _INCOMING).read_bytes()), *kept])
            for name in kept:
                _link(scratch / _BACKUP / name, target / name)
    shutil.rmtree(scratch, ignore_errors=True)


def _link(file: Path, other_name: Path) -> None:
    other_name.parent.mkdir(parents=True, exist_ok=True)
    try:
        other_name.hardlink_to(file)
    except OSError:  # not every file system has hard links, and none reaches into a mount
        shutil.copy2(file, other_name)


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if is_inside(folder, name):
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # unless it still holds something
                for emptied in Path(name).parents[:-1]:
                    (folder / emptied).rmdir()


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
