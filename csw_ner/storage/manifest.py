"""Saved folders. Each has a manifest with its kind, its format version and the hash of every file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.storage.atomic import atomic_folder, check_writable_beside
from csw_ner.storage.hashing import MANIFEST, hash_file, hash_value
from csw_ner.storage.lines import StrPath


@dataclass(frozen=True)
class FolderFormat:
    """One kind of saved folder, at the format version that this release writes."""

    kind: str
    version: int

    def check_target(self, path: StrPath, *, force: bool) -> None:
        """Refuse a place that holds something. `force` gives up an older folder of this kind, nothing else."""
        folder = Path(path)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            if not self.is_at(folder):
                raise InputError(f"{path} exists and is not a csw_ner {self.kind}. Choose another place.")
            if not force:
                raise InputError(f"{path} already holds a {self.kind}. Replace it with --force.")
        check_writable_beside(folder)

    def is_at(self, folder: Path) -> bool:
        try:
            return bool(json.loads((folder / MANIFEST).read_bytes())["csw_ner"] == self.kind)
        except (OSError, ValueError, KeyError, TypeError):
            return False

    @contextmanager
    def writing(self, path: StrPath, fields: dict[str, Any], *, force: bool) -> Iterator[Path]:
        """Yield a folder to fill. It is sealed with a manifest of `fields`, then moved to `path`."""
        self.check_target(path, force=force)
        with atomic_folder(path) as draft:
            yield draft
            files = {file.relative_to(draft).as_posix(): hash_file(file) for file in _own_files(draft)}
            manifest = {"csw_ner": self.kind, "format_version": self.version, **fields, "files": files}
            sealed = json.dumps({**manifest, "checksum": hash_value(manifest)}, indent=1, ensure_ascii=False)
            (draft / MANIFEST).write_text(sealed + "\n", encoding="utf-8")

    def read(self, path: StrPath) -> dict[str, Any]:
        """The manifest, once every file has been checked: damaged files can crash the code that maps them."""
        folder = Path(path)
        if not folder.exists():
            raise InputError(f"There is no {self.kind} at {path}.")
        if not self.is_at(folder):
            raise InputError(f"{path} is not a csw_ner {self.kind}, or its {MANIFEST} is missing or damaged.")
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        version = manifest.get("format_version")
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"{path} has {self.kind} format version {version}, and this csw_ner reads up to "
                f"version {self.version}. Upgrade csw_ner."
            )
        if hash_value({k: v for k, v in manifest.items() if k != "checksum"}) != manifest.get("checksum"):
            raise InputError(f"{folder / MANIFEST} is damaged: it was changed after it was saved.")
        for name, expected in manifest["files"].items():
            file = path_inside(folder, name)
            if not file.is_file():
                raise InputError(f"The {self.kind} at {path} is damaged: {name} is missing.")
            if hash_file(file) != expected:
                raise InputError(f"The {self.kind} at {path} is damaged: {name} differs from what was saved.")
        return manifest


def path_inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{folder / MANIFEST} points outside its folder, at {name}.")
    return folder / name


def _own_files(folder: Path) -> Iterator[Path]:
    """A saved folder inside this one checks its own files, so only its manifest is listed."""
    for entry in sorted(folder.iterdir()):
        if entry.is_file():
            yield entry
        elif (entry / MANIFEST).exists():
            yield entry / MANIFEST
        else:
            yield from _own_files(entry)
