"""The cache folder: fetched resources, and work that is keyed by the content it was made from."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from csw_ner import __version__
from csw_ner.errors import InputError
from csw_ner.storage.hashing import hash_value

T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("CSW_NER_CACHE") or user_cache_path("csw_ner"))


def cached(kind: str, key: object, write: Callable[[Path], None], read: Callable[[Path], T]) -> T:
    """Read the entry for `key`, writing it first if it is missing or damaged.

    `write` must be atomic. Processes that want the same entry wait for the first, so the work is done once.
    """
    entry = cache_folder() / "derived" / f"{kind}-{hash_value([__version__, key])[:24]}"
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if entry.exists():
            try:
                return read(entry)
            except InputError:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        write(entry)
    return read(entry)
