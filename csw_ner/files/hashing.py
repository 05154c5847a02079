"""SHA-256 of files, folders and JSON values."""

import hashlib
import json
from pathlib import Path

from csw_ner.files.protection import note_input

MANIFEST = "manifest.json"


def hash_file(path: Path) -> str:
    note_input(path)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_path(path: Path) -> str:
    """The hash of a file, or of all that a folder holds, wherever it lies."""
    if not path.is_dir():
        return hash_file(path)
    if (path / MANIFEST).is_file():
        return hash_file(path / MANIFEST)  # which holds the hashes of all the rest
    files = (file for file in path.rglob("*") if file.is_file())
    return hash_value({file.relative_to(path).as_posix(): hash_file(file) for file in files})
