"""The cache folder: fetched resources, and work that is keyed by the content it was made from."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from platformdirs import user_cache_path

from csw_ner.errors import InputError, WriteError
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.atomic import write_text
from csw_ner.files.code_hashes import PACKAGE, hash_package
from csw_ner.files.hashing import hash_path, hash_value

logger = logging.getLogger(__name__)

MOVING_THE_CACHE = "Set CSW_NER_CACHE to a folder that can be written to and has room."

_INSTALLED_AT = "installed-at.txt"
T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("CSW_NER_CACHE") or user_cache_path("csw_ner"))


def private_folder(folder: Path) -> Path:
    """Make a folder that no other account can enter, for work that holds the user's names and labels."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(OSError):  # a cache that is read-only can still be read
        folder.chmod(0o700)
    return folder


def cached(kind: str, key: object, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Read the entry for `key`, writing it first if it is missing or damaged.

    `write` must be atomic. Processes that want the same entry wait for the first, so the work is done once.
    """
    name = f"{kind}-{hash_value([hash_package(), key])[:24]}"
    try:
        return _read_or_write(_derived_folder() / name, write, read)
    except (OSError, WriteError) as error:
        try:
            found = _read_or_write(Path(_stand_in().name) / name, write, read)
        except (OSError, WriteError):
            raise WriteError(f"{MOVING_THE_CACHE} The cache at {cache_folder()} failed: {error}") from error
        _warn_once(cache_folder(), getattr(error.__cause__ or error, "strerror", None))
        return found


def cached_array(kind: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return cached(kind, key, lambda path: save_arrays(path, {kind: compute()}), lambda path: load_arrays(path)[0][kind])


def _derived_folder() -> Path:
    """Return the folder for this code's work. Making it removes the work that no installed code can use any more."""
    top = private_folder(cache_folder() / "derived")
    folder = top / hash_package()[:16]
    if not folder.is_dir():
        for entry in top.iterdir():
            installed_at = entry / _INSTALLED_AT
            place = Path(installed_at.read_text("utf-8")) if installed_at.is_file() else PACKAGE
            if entry != folder and (place == PACKAGE or not place.exists()):
                shutil.rmtree(entry, ignore_errors=True) if entry.is_dir() else entry.unlink(missing_ok=True)
        write_text(folder / _INSTALLED_AT, str(PACKAGE))
    return folder


def _read_or_write(entry: Path, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    from filelock import FileLock

    checksum = entry.with_suffix(".sha256")

    def read_if_whole() -> list[T]:
        with suppress(OSError, InputError):
            if checksum.read_bytes() == hash_path(entry).encode():
                return [read(entry)]
        return []

    # Without the lock first, which a cache that is read-only cannot give.
    if found := read_if_whole():
        return found[0]

    with FileLock(entry.with_suffix(".lock")):
        if found := read_if_whole():
            return found[0]
        if checksum.exists() and entry.exists():
            logger.warning("The cache entry %s is damaged, and is made again.", entry)
        if entry.is_dir():
            shutil.rmtree(entry)
        entry.unlink(missing_ok=True)
        write(entry)
        write_text(checksum, hash_path(entry))
    return read(entry)


@cache
def _stand_in() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="csw-ner-cache-", ignore_cleanup_errors=True)


@cache
def _warn_once(folder: Path, reason: str | None) -> None:
    logger.warning(
        "Cannot write to the cache at %s (%s), so this run's work is not kept. %s", folder, reason, MOVING_THE_CACHE
    )
