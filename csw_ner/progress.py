"""Showing how a long job is going: bars on a terminal, lines in a log file, and scalars for TensorBoard."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from csw_ner.errors import InputError, require

logger = logging.getLogger(__name__)

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 60


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. With no terminal, it logs a line about once a minute."""
    if not sys.stderr.isatty():
        yield _ProgressLog(description, total)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda amount: bar.advance(task, amount)


class _ProgressLog:
    def __init__(self, description: str, total: float | None) -> None:
        self._description, self._total, self._done = description, total, 0.0
        self._started = self._reported = time.monotonic()

    def __call__(self, amount: float) -> None:
        self._done += amount
        if self._total and self._done and (now := time.monotonic()) - self._reported >= _SECONDS_BETWEEN_LINES:
            share, self._reported = self._done / self._total, now
            left = timedelta(seconds=round((now - self._started) * max(0, 1 - share) / share))
            logger.info("%s: %.1f%% done, about %s to go", self._description, 100 * share, left)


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
        """Write points, each a name, a step and a value. They are on disk when this returns."""
        from tensorboard.summary import Writer

        writer = Writer(str(self._folder / run))
        for name, step, value in points:
            if value is not None:
                writer.add_scalar(name, value, step)
        writer.close()
