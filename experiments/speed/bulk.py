"""`spanglish` over a big file: in one process, with --jobs, and in Spark. It needs Linux, and the extra `spark`."""

import os
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import pandas
from pyspark.sql import SparkSession

from csw_ner.integrations.spark import with_entities
from experiments import common

options = common.parser(__doc__)
options.add_argument("--tweets", type=int, default=200_000)
args = common.start(options)
cores, lines = os.cpu_count(), (args.data / "unlabelled/spanglish-tweets.txt").read_text("utf-8").split("\n")
# Each has a word of its own, so that no cache of words can stay small by chance.
texts = [f"{line} #tag{number}" for number, line in zip(range(args.tweets), cycle(lines))]


def by_command(file: Path, *more: object) -> tuple[float, str]:
    """Seconds, start-up included, and the peak megabytes of its largest process."""
    command = ["tag", "spanglish", file, *more, "--out", f"{file}.out.parquet"]
    seconds, peak = common.process_cost("-m", "csw_ner", *command)
    return seconds, f"{peak:.0f}"


def by_spark(file: Path) -> tuple[float, str]:
    """Seconds, once the session has started."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    spark = SparkSession.builder.master(f"local[{cores}]").config("spark.ui.enabled", "false").getOrCreate()
    started = time.perf_counter()
    with_entities(spark.read.parquet(str(file)).repartition(cores), "spanglish").write.parquet(f"{file}.spark")
    return time.perf_counter() - started, ""


with tempfile.TemporaryDirectory() as scratch:
    whole, tenth = Path(scratch, "whole.parquet"), Path(scratch, "tenth.parquet")
    pandas.DataFrame({"text": texts}).to_parquet(whole)
    pandas.DataFrame({"text": texts[::10]}).to_parquet(tenth)
    measured = {
        "`tag --threads 1`": by_command(whole, "--threads", 1),
        f"`tag`, whose one process has {cores} threads": by_command(whole),
        f"`tag --jobs {cores}`": by_command(whole, "--jobs", cores),
        f"Spark, `local[{cores}]`": by_spark(whole),
    }
    smaller = by_command(tenth, "--jobs", cores)[1]
first, *_, last = (seconds for seconds, _ in measured.values())
rows = [
    [name, f"{len(texts) / seconds:,.0f}", f"{first / seconds:.2f}", peak] for name, (seconds, peak) in measured.items()
]
common.report(
    args.results / "speed/bulk.md",
    common.table(["", "Tweets/s", "Times as fast", "Peak MB in a process"], rows),
    f"{len(texts):,} tweets from Parquet to Parquet, in one run each. With a tenth of them, `--jobs` peaks at "
    f"{smaller} MB. At Spark's rate, a billion would take {1e9 / len(texts) * last * cores / 3600:.0f} core-hours. "
    f"{common.hardware()}.",
)
