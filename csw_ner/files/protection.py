"""What an output may not replace: an input of the same run, a read-only file, or a part of a saved folder.

Readers report each file that they open, and writers each file that they will replace. Whichever comes second is
refused.
"""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from csw_ner.errors import InputError, WriteError

Identity = tuple[int, int, int]

MANIFEST = "manifest.json"
CARD = "README.md"
"""A model's card. It is the user's to edit, so no manifest lists it."""
UNLISTED_FILES = {
    "model": (CARD,),
    "search": (
        *("trials.jsonl", "retrained.jsonl", "best.toml", "ensemble.toml", "report.html", "plot.png"),
        *("selection.json", "members/trial-*/**/*"),
    ),
    "benchmark": (
        *("results.md", "results.tex", "results.csv", "results.json", "plot.png", "runs.jsonl", "predictions/*.txt"),
        *("runs/" + "[0-9a-f]" * 24 + ".json", "runs/*.checkpoints/**/*"),
    ),
}
"""For each kind of saved folder, the patterns of the files that we write there and that its manifest does not list."""
_REWRITTEN = {"ensemble.toml", "members/trial-*/**/*", "runs/*.checkpoints/**/*"}


@dataclass
class _Run:
    inputs: set[Identity] = field(default_factory=set)
    outputs: dict[Identity, Path] = field(default_factory=dict)


_current: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Mark one run: a command, or a call that both reads and writes. It also serves as a decorator."""
    token = _current.set(_current.get() or _Run())
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def reading_own_output() -> Iterator[None]:
    """Let a run read what it has just written, and yet replace that later, as a search does with its model."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def note_input(file: Path | int) -> None:
    """Record that this run reads a file, given as a path or a descriptor."""
    if (run := _current.get()) and (identity := _identity(file)):
        if identity in run.outputs:
            raise _refusal(run.outputs[identity])
        run.inputs.add(identity)


def note_output(file: Path) -> None:
    if (run := _current.get()) and (identity := _identity(file)):
        if identity in run.inputs:
            raise _refusal(file)
        run.outputs[identity] = file


def refuse_read_only(path: Path) -> None:
    """Refuse a file or folder that is marked read-only, even if this account could override that."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise WriteError(f"Cannot write {path}: it is read-only. Choose another place, or make it writable.")


def refuse_part_of_saved_folder(path: Path) -> None:
    for folder in path.parents:
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            kind, name = manifest["csw_ner"], path.relative_to(folder).as_posix()
            patterns = [MANIFEST, *map(glob.escape, manifest["files"]), *set(UNLISTED_FILES.get(kind, ())) - _REWRITTEN]
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            continue
        if path.exists() and any(fnmatchcase(name, pattern) or pattern.startswith(f"{name}/") for pattern in patterns):
            raise InputError(f"{path} is a part of the {kind} at {folder}, which would break. Choose another place.")


def _identity(file: Path | int) -> Identity | None:
    """Return what identifies a file under any name or link.

    The time tells a file from a deleted one whose inode it has taken over.
    """
    try:
        found = os.stat(file)  # noqa: PTH116  (a descriptor has no Path)
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino, found.st_mtime_ns


def _refusal(file: Path) -> InputError:
    return InputError(f"Writing {file} would overwrite an input. Choose another place.")
