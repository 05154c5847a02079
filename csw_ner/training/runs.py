"""What searches and benchmarks share: running tasks side by side, here or on Spark, and a log to resume from."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from csw_ner.errors import InputError, WriteError, require
from csw_ner.files.atomic import check_folder_writable, side_path, sole_use
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.workers import Outcome, Setup, Task, Workers, failure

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


_CAUSE = re.compile(r"[\w.]*(?:Error|Exception): .+")
_HINT = "Each worker needs csw_ner, in the Python that PYSPARK_PYTHON names."


class SparkWorkers:
    """Like `Workers`, in a Spark session of its own."""

    def __init__(self, shared: object, master: str) -> None:
        require("spark", "--spark")
        from pyspark.sql import SparkSession

        if SparkSession.getActiveSession() is not None:
            raise InputError("A search starts and stops a Spark session of its own. Stop yours first.")
        builder = SparkSession.builder.master(master).appName("csw-ner").config("spark.log.level", "ERROR")
        # A trial sends its weights back, and a transformer's are past the usual limit of 1 GB.
        builder = builder.config("spark.ui.showConsoleProgress", "false").config("spark.driver.maxResultSize", "0")
        if master.startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
        try:
            self._session = builder.getOrCreate()
        except Exception as error:  # from Python or from the JVM
            reason = " ".join(str(error).splitlines()[:2])
            raise InputError(f"Cannot start Spark at {master}, which needs Java 17 or later: {reason}") from error
        self._shared = self._session.sparkContext.broadcast(cloudpickle.dumps(shared))

    def run(self, task: Task, setup: Setup) -> Outcome:
        shared, sent, folder = self._shared, cloudpickle.dumps(task), Path.cwd()
        try:
            job = self._session.sparkContext.parallelize([0], 1)
            return dict(
                job.map(lambda _: _on_executor(shared.value, folder).run(cloudpickle.loads(sent), setup)).collect()[0]
            )
        except Exception as error:  # Spark wraps the cause in errors of its own, which come first
            causes = list(dict.fromkeys(_CAUSE.findall(str(error))))[-2:] or [str(error)]
            return failure(f"Spark: {' '.join(cause[-240:] for cause in causes)}. {_HINT}")

    def close(self) -> None:
        self._session.stop()


@lru_cache(maxsize=1)
def _on_executor(shared: bytes, working_folder: Path) -> Workers:
    """Return this executor's worker.

    Spark reuses its Python processes, so the worker lasts too. It starts where the driver did, if it can.
    """
    return Workers(cloudpickle.loads(shared), working_folder if working_folder.is_dir() else None)


T = TypeVar("T")


@contextmanager
def claim_folder(kind: FolderFormat, path: StrPath, fields: dict[str, Any], *, force: bool) -> Iterator[Path]:
    """Lock the folder, and start it with a manifest of `fields` unless it has one. `force` starts it anew."""
    check_folder_writable(path)
    folder = Path(path).resolve()
    with sole_use(side_path(folder, "lock"), f"Another {kind.kind} is running in {path}."):
        if force or not kind.is_at(folder):
            with kind.writing(path, fields, force=force):
                pass
        kind.read(folder)
        yield folder


def read_log(log: Path, parse: Callable[[dict[str, Any]], T]) -> list[T]:
    """Parse a log's entries. Whatever follows the last newline is a line that a kill cut short."""
    entries = []
    for number, line in enumerate(log.read_bytes().split(b"\n")[:-1] if log.exists() else (), 1):
        try:
            entries += [parse(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(f"{log}, line {number} is damaged. Delete that line, and its run is repeated.") from error
    return entries


def append_to_log(log: Path, entry: dict[str, Any]) -> None:
    """Append an entry, which is on disk when this returns."""
    try:
        with log.open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise WriteError(f"Cannot write {log}: {error.strerror}.") from error
