"""The one pool of worker processes, for searches, benchmarks and big files.

Each worker is a loky executor of one process, so a crash fails only its own task. loky starts a fresh interpreter, so
users' scripts need no `__main__` guard, and it replaces a process whose memory keeps growing.
"""

import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from csw_ner.runtime import Device, chosen_device, chosen_threads, configure, free_memory, threads_for_each

Answer = TypeVar("Answer")
Outcome = dict[str, Any]
"""The result of a trial or a run: a `status`, and what goes with it."""
Task = Callable[[Any], Outcome]
"""A function that a worker calls with the pool's `shared` object."""

_in_this_worker: dict[str, Any] = {}
# Keras keeps some memory from every model, so such a restart is routine.
warnings.filterwarnings("ignore", "A worker was restarted", UserWarning, "loky")


class Setup(NamedTuple):
    """The arguments of `configure`, which a process can apply only once, and whether a worker takes only one task."""

    device: Device = "auto"
    threads: int | None = None
    small_networks: bool = False
    single_use: bool = False

    @classmethod
    def for_each_of(cls, jobs: int) -> "Setup":
        """Return this process's own choices. Unless it chose a number of threads, each job gets its share."""
        return cls(chosen_device(), threads_for_each(chosen_threads(), jobs))


class WorkerDied(Exception):
    pass


class Workers:
    """Runs tasks from any number of threads, with a worker for each. `shared` is sent to each worker once."""

    def __init__(self, shared: object = None, working_folder: Path | None = None) -> None:
        self.shared = shared
        self._working_folder = working_folder
        self._started: set[ProcessPoolExecutor] = set()
        self._idle: dict[Setup, list[ProcessPoolExecutor]] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def call(self, task: Callable[[Any], Answer], setup: Setup) -> Answer:
        """Return what the task returns in a worker, or raise what it raises. A worker that fails is not used again."""
        with self._lock:
            if self._is_closed:
                raise WorkerDied("the run was stopped")
            idle = self._idle.setdefault(setup, [])
            worker = idle.pop() if idle else self._start(setup)
            future = worker.submit(_run, cloudpickle.dumps(task))
        try:
            answer: Answer = future.result()
        except BaseException as error:
            self._stop(worker)
            if isinstance(error, BrokenProcessPool):
                killer = re.search(r"\{(SIG\w+)", str(error))
                raise WorkerDied(f"killed by {killer[1]}" if killer else "its process ended") from error
            raise
        if setup.single_use:
            self._stop(worker)
        else:
            idle.append(worker)
        return answer

    def run(self, task: Task, setup: Setup) -> Outcome:
        """Run a task as `call` does, but return a failure as an outcome with its reason."""
        try:
            return self.call(task, setup)
        except WorkerDied as error:
            return failure(str(error))
        except (Exception, SystemExit) as error:
            return failure(f"{type(error).__name__}: {error}")

    def close(self) -> None:
        """Kill the workers, and any tasks that are still running."""
        with self._lock:
            self._is_closed = True
        for worker in list(self._started):
            self._stop(worker)

    def _start(self, setup: Setup) -> ProcessPoolExecutor:
        arguments = os.getpid(), self._working_folder, setup, cloudpickle.dumps(self.shared)
        self._started.add(worker := ProcessPoolExecutor(1, initializer=_prepare, initargs=arguments))
        return worker

    def _stop(self, worker: ProcessPoolExecutor) -> None:
        with self._lock:
            if worker not in self._started:
                return
            self._started.remove(worker)
        worker.shutdown(kill_workers=True)


def failure(reason: str) -> Outcome:
    return {"status": "failed", "reason": reason}


def _prepare(parent: int, working_folder: Path | None, setup: Setup, shared: bytes) -> None:
    """Make this process a silent worker that leaves Ctrl-C to its parent, and that ends when its parent does."""

    def end_with_parent() -> None:
        try:
            psutil.Process(parent).wait()
        finally:
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    if working_folder is not None:
        os.chdir(working_folder)
    _in_this_worker.update(setup=setup, sent=shared)


def _run(task: bytes) -> Any:
    """Run one task in this worker.

    Unpickling may start TensorFlow, so it comes after `configure`. A fault in either fails the first task.
    """
    if "shared" not in _in_this_worker:
        setup = _in_this_worker["setup"]
        configure(device=setup.device, threads=setup.threads, small_networks=setup.small_networks)
        _in_this_worker["shared"] = cloudpickle.loads(_in_this_worker.pop("sent"))
    answer = cloudpickle.loads(task)(_in_this_worker["shared"])
    if "keras" in sys.modules:
        sys.modules["keras"].backend.clear_session(free_memory=False)
        free_memory()
    return answer
