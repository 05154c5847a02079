"""A run never replaces a file that it reads.

Readers report each file that they open, and writers each file that they will replace. Whichever comes second is
refused.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from csw_ner.errors import InputError

Identity = tuple[int, int, int]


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
