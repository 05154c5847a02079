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

Outcome = dict[str, Any]
Task = Callable[[], Outcome]

_WORKER = Path(__file__).with_name("worker.py")


class _Worker:
    """A process that imports TensorFlow, if `warm`, and waits for one task."""

    def __init__(self, working_folder: Path | None, warm: bool) -> None:
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        # Its own session keeps Ctrl-C from it, which would make an interrupted trial look like a failed one.
        self._process = subprocess.Popen(
            [sys.executable, "-P", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            cwd=working_folder,
            start_new_session=True,
        )
        self._send((sys.path, warm))

    def run(self, task: Task) -> Outcome:
        process = self._process
        assert process.stdout
        self._send(task)
        answer = process.stdout.read()
        process.wait()
        if process.returncode == 0 and answer:
            outcome: Outcome = json.loads(answer)
            return outcome
        if process.returncode < 0:
            return failure(f"killed by {signal.Signals(-process.returncode).name}")
        self._messages.seek(0)
        last_words = self._messages.read().decode(errors="replace").strip().rpartition("\n")[2]
        return failure(f"exited with status {process.returncode}: {last_words}")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._messages, self._process:
            pass

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(cloudpickle.dumps(message))
            self._process.stdin.flush()


class Processes:
    """Runs tasks from any number of threads. Leaving the block kills those that are still running.

    With `start_ahead`, the next task's process imports TensorFlow while this task runs.
    """

    def __init__(self, working_folder: Path | None = None, *, start_ahead: bool = False) -> None:
        self._working_folder = working_folder
        self._start_ahead = start_ahead
        self._running: set[_Worker] = set()
        self._spare: _Worker | None = None
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._closed = True
            for worker in self._running:
                worker.kill()
            if self._spare:
                self._spare.close()

    def run(self, task: Task) -> Outcome:
        with self._lock:
            if self._closed:
                return failure("the search was stopped")
            worker = self._spare or _Worker(self._working_folder, warm=False)
            self._running.add(worker)
            self._spare = _Worker(self._working_folder, warm=True) if self._start_ahead else None
        try:
            return worker.run(task)
        finally:
            with self._lock:
                self._running.discard(worker)
            worker.close()


def failure(reason: str) -> Outcome:
    return {"status": "failed", "reason": reason}
