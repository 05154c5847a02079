"""Mapping batches over several processes, in order and in flat memory."""

import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextvars import copy_context
from typing import Any, TypeVar

from csw_ner.errors import InputError

Batch = TypeVar("Batch")
Answer = TypeVar("Answer")

_work: Callable[[Any], Any]


def map_in_processes(
    make: Callable[[], Callable[[Batch], Answer]], batches: Iterable[Batch], jobs: int
) -> Iterator[Answer]:
    """Each process calls `make` once, for the function to map. A fault in reading comes after the answers before it."""
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start, (make,))
    started: queue.Queue[Future[Answer] | Exception | None] = queue.Queue(2 * jobs)

    def hand_out() -> None:
        """In a thread, so that a pipe which waits for its answer gets it."""
        try:
            for batch in batches:
                started.put(pool.submit(_run, batch))
            started.put(None)
        except Exception as error:
            started.put(error)

    threading.Thread(target=copy_context().run, args=[hand_out], daemon=True).start()
    try:
        while (message := started.get()) is not None:
            if isinstance(message, Exception):
                raise message
            yield message.result()
    except BrokenProcessPool as error:
        raise InputError("A tagging process died, perhaps for want of memory. Try fewer --jobs.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(make: Callable[[], Callable[[Any], Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("csw_ner").setLevel(logging.ERROR)  # the parent has opened the same model, and has warned
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _work = make()


def _run(batch: Any) -> Any:
    return _work(batch)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None, "this runs in a worker"
    parent.join()
    os._exit(1)
