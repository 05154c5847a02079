"""Running trials on a Spark cluster, through hyperopt's SparkTrials."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from hyperopt import SparkTrials, fmin, hp, rand

from csw_ner.errors import InputError
from csw_ner.extras import require
from csw_ner.search.isolation import Outcome, Processes, Task, failure

_CAUSE = re.compile(r"[\w.]*(?:Error|Exception): .+")
_HINT = "Each worker needs csw_ner, in the Python that PYSPARK_PYTHON names."


class _Errors(logging.Filter):
    """SparkTrials records a worker's own failure as `None`, and tells its cause only to its log."""

    latest = "the task failed, and Spark did not say why"

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            # Spark wraps the cause in errors of its own, which come first.
            causes = list(dict.fromkeys(_CAUSE.findall(record.getMessage())))
            self.latest = " ".join(cause[-240:] for cause in causes[-2:]) or record.getMessage()
        return False


@contextmanager
def task_runner(master: str | None) -> Iterator[Callable[[Task], Outcome]]:
    """Yield a function that runs a task in a process of its own: on the cluster at `master`, or else here."""
    if master:
        with spark_runner(master) as run:
            yield run
    else:
        with Processes(start_ahead=True) as processes:
            yield processes.run


@contextmanager
def spark_runner(master: str) -> Iterator[Callable[[Task], Outcome]]:
    """Yield a function that runs a task on the cluster. Leaving the block cancels what still runs."""
    require("spark", "--spark")
    from pyspark.sql import SparkSession

    if SparkSession.getActiveSession() is not None:
        raise InputError("A search starts and stops a Spark session of its own. Stop yours first.")
    builder = SparkSession.builder.master(master).appName("csw-ner search").config("spark.log.level", "ERROR")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", "false")
    try:
        session = builder.getOrCreate()
    except Exception as error:  # from Python or from the JVM
        reason = " ".join(str(error).splitlines()[:2])
        raise InputError(f"Cannot start Spark at {master}, which needs Java 17 or later: {reason}") from error
    errors = _Errors()
    logging.getLogger("hyperopt-spark").addFilter(errors)
    try:
        yield partial(_run, session, errors)
    finally:
        logging.getLogger("hyperopt-spark").removeFilter(errors)
        session.stop()


def _run(session: Any, errors: _Errors, task: Task) -> Outcome:
    """SparkTrials saves nothing and reuses ids after a gap, so each gets one trial, and our log keeps the history."""
    trials = SparkTrials(parallelism=1, spark_session=session)
    try:
        fmin(
            partial(_on_executor, task, Path.cwd()),
            hp.uniform("unused", 0, 1),
            rand.suggest,
            max_evals=1,
            trials=trials,
            show_progressbar=False,
            return_argmin=False,
        )
    except Exception:  # raised when the trial failed, with no word of why
        if not trials._dynamic_trials:
            raise
    trial = trials._dynamic_trials[0]  # `trials.trials` leaves out those that failed
    outcome: Outcome = trial["result"].get("outcome") or failure(f"Spark: {errors.latest:.500}. {_HINT}")
    return outcome


def _on_executor(task: Task, working_folder: Path, _point: float) -> dict[str, Any]:
    """The trial starts in the driver's working folder, so that a relative path means what it meant there."""
    with Processes(working_folder if working_folder.is_dir() else None) as processes:
        return {"status": "ok", "loss": 0.0, "outcome": processes.run(task)}
