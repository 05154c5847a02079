"""Progress bars, drawn on stderr when it is a terminal. Milestones go to the `csw_ner` logger instead."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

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
