"""Running a trial in a process of its own, so that its crash or its memory ends with it.

A fresh interpreter, rather than `multiprocessing`, so that users' scripts need no `__main__` guard. The task goes
down a pipe and is never stored.
"""

import json
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import cloudpickle

from csw_ner.runtime import thread_count

Outcome = dict[str, Any]
Task = Callable[[], Outcome]

_WORKER = Path(__file__).with_name("worker.py")


class Processes:
    """Runs tasks from any number of threads. Leaving the block kills those that are still running."""

    def __init__(self, working_folder: Path | None = None) -> None:
        self._working_folder = working_folder
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                process.kill()
                process.wait()

    def run(self, task: Task) -> Outcome:
        with tempfile.TemporaryFile() as messages:
            with self._lock:
                if self._closed:
                    return failure("the search was stopped")
                # Its own session keeps Ctrl-C from it, which would make an interrupted trial look like a failed one.
                process = subprocess.Popen(
                    [sys.executable, "-P", _WORKER],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=messages,
                    cwd=self._working_folder,
                    start_new_session=True,
                )
                self._running.add(process)
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(cloudpickle.dumps(sys.path) + cloudpickle.dumps(task))
                process.stdin.flush()
            answer = process.stdout.read()
            with suppress(BrokenPipeError), process:
                process.wait()
            with self._lock:
                self._running.discard(process)
            if process.returncode == 0 and answer:
                outcome: Outcome = json.loads(answer)
                return outcome
            if process.returncode < 0:
                return failure(f"killed by {signal.Signals(-process.returncode).name}")
            messages.seek(0)
            last_words = messages.read().decode(errors="replace").strip().rpartition("\n")[2]
            return failure(f"exited with status {process.returncode}: {last_words}")


def failure(reason: str) -> Outcome:
    return {"status": "failed", "reason": reason}


def threads_for_each(threads: int | None, jobs: int, spark: str | None) -> int | None:
    """Unless the user chose, each of several local jobs has its share of the cores."""
    return max(1, thread_count() // jobs) if threads is None and jobs > 1 and spark is None else threads
