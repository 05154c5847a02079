"""Identifying a file, a folder or a JSON value by its SHA-256, and finding a file again by that."""

import hashlib
import json
import mmap
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from csw_ner.files.lines import StrPath
from csw_ner.files.protection import MANIFEST, note_input

# A smaller file can be rewritten within one tick of the clock that dates it.
LARGE_FILE_BYTES = 50_000_000
_MAPPED_AT_ONCE = 2**28


def hash_file(path: Path) -> str:
    """Return the file's SHA-256. A large file is read once for as long as it stays unchanged."""
    note_input(path)
    found = path.stat()
    if found.st_size > LARGE_FILE_BYTES:
        return _hash_large_file(path.resolve(), found.st_size, (found.st_ino, found.st_mtime_ns, found.st_ctime_ns))
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _hash_large_file(path: Path, size: int, _version: tuple[int, ...]) -> str:
    """Hash it in a few long calls. In a background thread, each call has to wait for the GIL."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for start in range(0, size, _MAPPED_AT_ONCE):
            length = min(_MAPPED_AT_ONCE, size - start)
            with mmap.mmap(stream.fileno(), length, access=mmap.ACCESS_READ, offset=start) as part:
                digest.update(part)
    return digest.hexdigest()


def hash_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


Stamp = dict[str, Any]
"""A file's `name`, `bytes` and `sha256`. A folder's has its `name`, and those of its `files` by their paths inside
it.
"""

_NOT_SEARCHED = ("derived", "__pycache__", "node_modules")


def stamp_of(path: StrPath, needed: Iterable[str] = ()) -> Stamp:
    """Return the stamp of a file, or of the `needed` files of a folder.

    By default that is all of them, or the manifest that vouches for all.
    """
    path = Path(path)
    if not path.is_dir():
        return {"name": path.name, "bytes": path.stat().st_size, "sha256": hash_file(path)}
    if not needed:
        needed = (
            [MANIFEST] if (path / MANIFEST).is_file() else sorted(f.relative_to(path).as_posix() for f in _walk(path))
        )
    files = {name: {"bytes": (path / name).stat().st_size, "sha256": hash_file(path / name)} for name in needed}
    return {"name": path.resolve().name, "files": files}


def hash_stamp(stamp: Stamp) -> str:
    """Return one hash for the content of a file or a folder, whatever its name."""
    return str(stamp["sha256"]) if "sha256" in stamp else hash_value(stamp["files"])


def hash_path(path: StrPath) -> str:
    return hash_stamp(stamp_of(path))


class Finder:
    """The files under some folders. Only one of the right size is hashed."""

    def __init__(self, *folders: StrPath) -> None:
        self.files = [file for folder in folders for file in _walk(Path(folder))]
        self._hash = cache(hash_file)

    def find(self, stamp: Stamp) -> Path | None:
        """Return the file or folder with this content.

        One that kept its name comes first, since a suffix may matter.
        """
        if "files" not in stamp:
            named_first = sorted(self.files, key=lambda file: file.name != stamp["name"])
            return next((file for file in named_first if self._is(file, stamp)), None)
        first = Path(next(iter(stamp["files"])))
        folders = (
            file.parents[len(first.parts) - 1] for file in self.files if file.parts[-len(first.parts) :] == first.parts
        )
        inside = stamp["files"].items()
        return next(
            (f for f in folders if all(".." not in n and self._is(f / n.lstrip("/"), own) for n, own in inside)), None
        )

    def named(self, name: str) -> list[Path]:
        """Return the files and folders of that name."""
        return list(dict.fromkeys(path for file in self.files for path in (file, *file.parents) if path.name == name))

    def _is(self, file: Path, stamp: Stamp) -> bool:
        return file.is_file() and file.stat().st_size == stamp["bytes"] and self._hash(file) == stamp["sha256"]


def _walk(top: Path) -> Iterator[Path]:
    """Yield the files under a folder, following links, and skipping what is hidden."""
    seen = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in seen
        seen.add(real)
        inner[:] = sorted(name for name in inner if is_new and name[0] != "." and name not in _NOT_SEARCHED)
        yield from (
            Path(folder, name) for name in sorted(names) if is_new and name[0] != "." and Path(folder, name).is_file()
        )
