"""Running tasks on a Spark cluster, each as a job of one partition."""

import os
import re
import sys
from functools import lru_cache
from pathlib import Path

import cloudpickle

from csw_ner.errors import InputError
from csw_ner.extras import require
from csw_ner.runs.pool import Outcome, Setup, Task, Workers, failure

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
        builder = builder.config("spark.ui.showConsoleProgress", "false")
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
    """Spark reuses its Python processes, so this worker lasts too. It starts where the driver did, if it can."""
    return Workers(cloudpickle.loads(shared), working_folder if working_folder.is_dir() else None)
