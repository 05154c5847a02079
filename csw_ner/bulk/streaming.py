"""A stream in batches: large ones from a file, and single items from a pipe that is waiting for an answer."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

_MOST_ITEMS = 2048
_MOST_CHARACTERS = 500_000
_PATIENCE_SECONDS = 0.02


def in_batches(items: Iterable[T], characters_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield the items that have come so far. Those before a fault are yielded before it is raised."""
    arrived: queue.Queue[tuple[T] | Exception | None] = queue.Queue(_MOST_ITEMS)

    def read() -> None:
        try:
            for item in items:
                arrived.put((item,))
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=copy_context().run, args=[read], daemon=True).start()
    batch: list[T] = []
    characters = 0
    while True:
        try:
            message = arrived.get(timeout=_PATIENCE_SECONDS if batch else None)
        except queue.Empty:
            pass
        else:
            if not isinstance(message, tuple):
                break
            batch += message
            characters += characters_of(*message)
            if len(batch) < _MOST_ITEMS and characters < _MOST_CHARACTERS:
                continue
        yield batch
        batch, characters = [], 0
    if batch:
        yield batch
    if message is not None:
        raise message
