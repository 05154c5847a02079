"""Showing how a long job is going: bars on a terminal, lines in a log file, and scalars for TensorBoard."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from csw_ner.errors import InputError, require

T = TypeVar("T")


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar."""
    if not sys.stderr.isatty():
        yield lambda _amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


def track(items: Sequence[T], description: str | None) -> Iterator[T]:
    """Iterate under a bar, or under none when there is no description."""
    if description is None:
        yield from items
        return
    with progress_bar(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


class TensorBoardLog:
    """Making one finds a missing library or an unusable folder, so do it before training."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        require("tensorboard", "--log")
        self._folder = Path(folder)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write logs to {folder}: {error.strerror}.") from error

    def write(self, run: str, points: Iterable[tuple[str, int, float | None]]) -> None:
        """Each point is a name, a step and a value. They are on disk when this returns."""
        from tensorboard.summary import Writer

        writer = Writer(str(self._folder / run))
        for name, step, value in points:
            if value is not None:
                writer.add_scalar(name, value, step)
        writer.close()
