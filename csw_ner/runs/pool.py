"""Workers that run tasks in processes of their own, so that a crash or a leak ends with the worker.

A worker lasts, and so keeps its imports and whatever its tasks cache. It is a fresh interpreter, rather than one of
`multiprocessing`, so that users' scripts need no `__main__` guard. Tasks go down a pipe and are never stored.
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
from typing import Any, NamedTuple

import cloudpickle
import psutil

from csw_ner.runtime import Device

Outcome = dict[str, Any]
"""Plain JSON, with a `status`."""
Task = Callable[[Any], Outcome]
"""It is given the pool's `shared` object."""

LAST_TASK = "last_task"
"""A key of an outcome, by which a task asks that its worker run no other."""

_PROGRAM = Path(__file__).with_name("worker.py")
_MOST_GROWTH = 1.5


class Setup(NamedTuple):
    """The arguments of `configure`, which a process can apply only once."""

    device: Device = "auto"
    threads: int | None = None
    small_networks: bool = False


class _Worker:
    def __init__(self, setup: Setup, shared: bytes, working_folder: Path | None) -> None:
        self.setup = setup
        self._first_memory = 0
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        # Its own session keeps Ctrl-C from it, which would make an interrupted task look like a failed one.
        self._process = subprocess.Popen(
            [sys.executable, "-P", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            cwd=working_folder,
            start_new_session=True,
        )
        self._send((sys.path, setup._asdict(), shared))

    def run(self, task: Task) -> Outcome:
        assert self._process.stdout
        self._send(cloudpickle.dumps(task))
        if (answer := self._process.stdout.readline()).endswith(b"\n"):
            return dict(json.loads(answer))
        if (status := self._process.wait()) < 0:
            return failure(f"killed by {signal.Signals(-status).name}")
        self._messages.seek(0)
        last_words = self._messages.read().decode(errors="replace").strip().rpartition("\n")[2]
        return failure(f"exited with status {status}: {last_words}")

    def is_fit(self) -> bool:
        """Alive, and not much larger than after its first task. Keras holds on to some memory from each model."""
        with suppress(psutil.Error):
            memory = psutil.Process(self._process.pid).memory_info().rss
            self._first_memory = self._first_memory or memory
            return self._process.poll() is None and memory <= _MOST_GROWTH * self._first_memory
        return False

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


class Workers:
    """Runs tasks from any number of threads, with a worker for each. `shared` is sent to each worker once."""

    def __init__(self, shared: object = None, working_folder: Path | None = None) -> None:
        self.shared = shared
        self._working_folder = working_folder
        self._busy: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._closed = False

    def run(self, task: Task, setup: Setup) -> Outcome:
        with self._lock:
            if self._closed:
                return failure("the run was stopped")
            worker = self._idle.pop() if self._idle else None
            if worker is not None and not (worker.setup == setup and worker.is_fit()):
                worker.close()
                worker = None
            worker = worker or _Worker(setup, cloudpickle.dumps(self.shared), self._working_folder)
            self._busy.add(worker)
        is_reusable = False
        try:
            outcome = worker.run(task)
            is_reusable = not outcome.pop(LAST_TASK, False) and outcome["status"] != "failed" and worker.is_fit()
            return outcome
        finally:
            with self._lock:
                self._busy.discard(worker)
                if is_reusable and not self._closed:
                    self._idle.append(worker)
                else:
                    worker.close()

    def close(self) -> None:
        """Kill the tasks that are still running."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()


def failure(reason: str) -> Outcome:
    return {"status": "failed", "reason": reason}
