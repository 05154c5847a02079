"""Saved folders. Each has a manifest with its kind, its format version and the hash of every file."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.atomic import (
    atomic_folder,
    check_folder_writable,
    check_replaceable,
    contents_of,
    is_inside,
    last_whole_version,
)
from csw_ner.files.hashing import LARGE_FILE_BYTES, hash_file, hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import CARD, MANIFEST, UNLISTED_FILES, note_input, reading_own_output


@dataclass(frozen=True)
class SavedFolder:
    """A folder whose manifest has been checked. It hands out only the files that the manifest vouches for."""

    path: Path
    manifest: dict[str, Any]
    prefix: str = ""
    checks: Mapping[str, Future[None]] = field(default_factory=dict)
    """Those of its large files, which run in the background while the others are read."""

    def file(self, name: str) -> Path:
        if self.prefix + name not in self.manifest["files"]:
            raise ValueError(f"its manifest does not list {self.prefix}{name}")
        if check := self.checks.get(self.prefix + name):
            check.result()
        return self.path / self.prefix / name

    def subfolder(self, name: str) -> Path:
        """Return a saved folder in its own right, which checks its own files."""
        return self.file(f"{name}/{MANIFEST}").parent

    def within(self, name: str) -> "SavedFolder":
        """Return a plain folder, whose files this one's manifest lists."""
        return replace(self, prefix=f"{self.prefix}{name}/")


@dataclass(frozen=True)
class FolderFormat:
    """One kind of saved folder, at the format version that this release writes."""

    kind: str
    version: int

    def check_target(self, path: StrPath, *, force: bool) -> None:
        """Refuse a place that holds something. `force` gives up our own files in a folder of this kind."""
        folder = Path(path)
        check_folder_writable(folder)  # first, since it also undoes what a killed run left half done
        if folder.exists() and (not folder.is_dir() or contents_of(folder)):
            if not self.is_at(folder):
                raise InputError(f"{path} exists and is not a csw_ner {self.kind}. Choose another place.")
            if not force:
                raise InputError(f"{path} already holds a {self.kind}. Replace it with --force.")
            check_replaceable(folder, self._replaceable(folder))

    def _replaceable(self, folder: Path) -> list[str]:
        if not self.is_at(folder):
            return []
        patterns = UNLISTED_FILES.get(self.kind, ())
        unlisted = (file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
        return [*_listed_throughout(folder), *(file.relative_to(folder).as_posix() for file in unlisted)]

    def is_at(self, folder: Path) -> bool:
        try:
            return bool(json.loads((last_whole_version(folder) / MANIFEST).read_bytes())["csw_ner"] == self.kind)
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return False

    @contextmanager
    def writing(self, path: StrPath, fields: dict[str, Any], *, force: bool) -> Iterator[Path]:
        """Yield a folder to fill. It is sealed with a manifest of `fields`, then moved to `path`."""
        self.check_target(path, force=force)
        with atomic_folder(path, self._replaceable(Path(path))) as draft:
            yield draft
            with reading_own_output():
                files = {file.relative_to(draft).as_posix(): hash_file(file) for file in _own_files(draft)}
            files.pop(CARD, None)
            manifest = {"csw_ner": self.kind, "format_version": self.version, **fields, "files": files}
            sealed = json.dumps({**manifest, "checksum": hash_value(manifest)}, indent=1, ensure_ascii=False)
            (draft / MANIFEST).write_text(sealed + "\n", encoding="utf-8", errors="backslashreplace")

    @contextmanager
    def opening(self, path: StrPath) -> Iterator[SavedFolder]:
        """Yield the checked folder. If what it holds makes no sense to the block, that is reported as damage."""
        try:
            folder = last_whole_version(Path(path))
            manifest = self._checked_manifest(folder)
            with ThreadPoolExecutor() as background:
                checks = self._check_files(folder, manifest["files"], background)
                yield SavedFolder(folder, manifest, checks=checks)
                for check in checks.values():
                    check.result()
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, OSError, RuntimeError) as error:
            reason = f"it lacks the key {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
            raise InputError(f"The {self.kind} at {path} is damaged, or was not saved by csw_ner: {reason}.") from error

    def read(self, path: StrPath) -> dict[str, Any]:
        with self.opening(path) as saved:
            return saved.manifest

    def _checked_manifest(self, path: StrPath) -> dict[str, Any]:
        folder = Path(path)
        if not folder.exists():
            raise InputError(f"There is no {self.kind} at {path}.")
        note_input(folder / MANIFEST)
        if not self.is_at(folder):
            raise InputError(f"{path} is not a csw_ner {self.kind}, or its {MANIFEST} is missing or damaged.")
        manifest: dict[str, Any] = json.loads(path_inside(folder, MANIFEST).read_bytes())
        version = manifest.get("format_version")
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"{path} has {self.kind} format version {version}, and this csw_ner reads up to "
                f"version {self.version}. Upgrade csw_ner."
            )
        if hash_value({k: v for k, v in manifest.items() if k != "checksum"}) != manifest.get("checksum"):
            raise InputError(f"{folder / MANIFEST} is damaged: it was changed after it was saved.")
        return manifest

    def _check_files(
        self, folder: Path, hashes: Mapping[str, str], background: ThreadPoolExecutor
    ) -> dict[str, Future[None]]:
        """Check the small files, and start on the large ones. A damaged file could crash the code that maps it."""

        def check(name: str) -> None:
            if hash_file(folder / name) != hashes[name]:
                raise InputError(f"The {self.kind} at {folder} is damaged: {name} differs from what was saved.")

        started = {}
        for name in hashes:
            file = path_inside(folder, name)
            if not file.is_file():
                raise InputError(f"The {self.kind} at {folder} is damaged: {name} is missing.")
            if file.stat().st_size > LARGE_FILE_BYTES:
                # The context holds the run that protects its inputs.
                started[name] = background.submit(copy_context().run, check, name)
            else:
                check(name)
        return started


def listed_files(manifest: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads(manifest.read_bytes())["files"]]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"The {manifest.name} of that model is damaged, or was not saved by csw_ner.") from error


def _listed_throughout(folder: Path) -> Iterator[str]:
    """Yield the files that a manifest lists, with those of the saved folders inside it."""
    yield MANIFEST
    with suppress(InputError, OSError):
        for name in listed_files(folder / MANIFEST):
            inner, _, last = name.rpartition("/")
            if (
                inner
                and last == MANIFEST
                and is_inside(folder, name)
                and (folder / inner).resolve() != folder.resolve()
            ):
                yield from (f"{inner}/{file}" for file in _listed_throughout(folder / inner))
            else:
                yield name


def path_inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise InputError(f"{folder / MANIFEST} points outside its folder, at {name}.")
    if not is_inside(folder, name):
        raise InputError(f"{folder / name} is a link that leads out of its folder. Copy the folder with: cp -rL")
    return folder / name


def _own_files(folder: Path) -> Iterator[Path]:
    """Yield the files to list. A saved folder inside this one checks its own, so only its manifest is listed."""
    for entry in sorted(folder.iterdir()):
        if entry.is_file():
            yield entry
        elif (entry / MANIFEST).exists():
            yield entry / MANIFEST
        else:
            yield from _own_files(entry)
