"""Lines in batches: large ones from a file, and single ones from a pipe that is waiting for an answer."""

import queue
import threading
from collections.abc import Iterator

from csw_ner.storage.lines import StrPath, read_lines

_MOST_LINES = 2048
_MOST_CHARACTERS = 500_000
_PATIENCE_SECONDS = 0.02


def read_in_batches(path: StrPath, encoding: str) -> Iterator[list[tuple[int, str]]]:
    """Yield the numbered lines that have come so far. Those before a fault are yielded before it is raised."""
    arrived: queue.Queue[tuple[int, str] | Exception | None] = queue.Queue(_MOST_LINES)

    def read() -> None:
        try:
            for line in read_lines(path, encoding):
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    batch: list[tuple[int, str]] = []
    characters = 0
    while True:
        try:
            item = arrived.get(timeout=_PATIENCE_SECONDS if batch else None)
        except queue.Empty:
            pass
        else:
            if not isinstance(item, tuple):
                break
            batch.append(item)
            characters += len(item[1])
            if len(batch) < _MOST_LINES and characters < _MOST_CHARACTERS:
                continue
        yield batch
        batch, characters = [], 0
    if batch:
        yield batch
    if item is not None:
        raise item
