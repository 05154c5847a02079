"""Running several tasks at once, here or on Spark."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from csw_ner.runs.pool import Outcome, Setup, Task, Workers
from csw_ner.runs.spark import SparkWorkers

Submit = Callable[[Task, Setup], Future[Outcome]]


@contextmanager
def scheduler(shared: object, jobs: int, spark: str | None) -> Iterator[Submit]:
    """Yield a function that queues a task. Its outcome gains `seconds`. Leaving the block ends all that still runs."""
    threads = ThreadPoolExecutor(jobs)
    workers: list[Workers | SparkWorkers] = []

    def timed(task: Task, setup: Setup) -> Outcome:
        started = time.monotonic()
        outcome = workers[0].run(task, setup)
        return {"seconds": round(time.monotonic() - started, 1), **outcome}

    def submit(task: Task, setup: Setup) -> Future[Outcome]:
        if not workers:  # only now, so that a run that is already finished starts no Spark
            workers.append(SparkWorkers(shared, spark) if spark else Workers(shared))
        return threads.submit(timed, task, setup)

    try:
        yield submit
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for started in workers:
            started.close()
        threads.shutdown()
