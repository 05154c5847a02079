"""What training costs in time and memory."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_SECONDS_BETWEEN_LOOKS = 0.05


class Meter:
    """`megabytes` is the most memory that the process has gained since the meter was made, while it was measuring.

    Made once the weights are in place, it counts gradients, optimizers and activations, but no imported library.
    """

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._start = self._process.memory_info().rss
        self.megabytes = 0.0
        self.seconds = 0.0
        """Of the latest measurement."""

    @contextmanager
    def measuring(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_SECONDS_BETWEEN_LOOKS):
                self._look()

        watcher, started = threading.Thread(target=watch, daemon=True), time.perf_counter()
        watcher.start()
        try:
            yield
        finally:
            self.seconds = time.perf_counter() - started
            done.set()
            watcher.join()
            self._look()

    def _look(self) -> None:
        self.megabytes = max(self.megabytes, (self._process.memory_info().rss - self._start) / 1e6)
