"""Searching and tagging on a standalone Spark master, whose workers are processes of their own in another folder."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pyspark
import pytest
from pyspark.sql import SparkSession

import csw_ner
from csw_ner.integrations.spark import with_entities

pytestmark = pytest.mark.end_to_end


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The master's URL, and the workers' processes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home, url = Path(pyspark.__file__).parent, f"spark://127.0.0.1:{port}"
    environment = {**os.environ, "SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}

    def start(role, ready, *arguments):
        folder = tmp_path_factory.mktemp("spark")
        command = [
            home / "bin/spark-class",
            f"org.apache.spark.deploy.{role}",
            "--host",
            "127.0.0.1",
            "--webui-port",
            "0",
        ]
        with (folder / "log").open("w") as log:
            daemons.append(
                subprocess.Popen([*command, *arguments], cwd=folder, env=environment, stdout=log, stderr=log)
            )
        deadline = time.monotonic() + 120
        while ready not in (folder / "log").read_text():
            assert time.monotonic() < deadline and daemons[-1].poll() is None, (folder / "log").read_text()
            time.sleep(0.2)

    daemons = []
    try:
        start("master.Master", "elected leader", "--port", str(port))
        for _ in range(2):
            start(
                "worker.Worker", "Successfully registered", "--cores", "1", "--memory", "1g", "--work-dir", "work", url
            )
        yield url, daemons[1:]
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


@pytest.fixture
def search(command, cluster, sample, tmp_path, monkeypatch):
    master, _ = cluster
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    Path("names.tsv").write_text("Lima\tLOC\n")
    data = ["--train", sample / "test.conll", "--dev", sample / "dev.conll", "--gazetteer", "names.tsv"]
    options = ["--set", "members.epochs=1", "--trials", 2, "--jobs", 2, "--spark", master, "--out", "search"]
    return lambda status: command("search", "small", *data, *options, status=status)


def test_trials_find_a_list_by_its_relative_path(search, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    search(0)
    assert [json.loads(line)["status"] for line in Path("search/trials.jsonl").read_text().splitlines()] == ["ok", "ok"]


def test_a_workers_own_failure_is_told(search, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", "no-such-python")
    last_line = search(2).stderr.splitlines()[-1]
    assert "no-such-python" in last_line
    assert "PYSPARK_PYTHON" in last_line


@pytest.fixture
def spark(cluster, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.master(cluster[0]).config("spark.driver.host", "127.0.0.1")
    session = builder.config("spark.ui.enabled", "false").getOrCreate()
    yield session
    session.stop()


def test_the_entities_are_one_processs_though_a_worker_is_killed(spark, cluster, train_set, tmp_path):
    """It is the file's last test, since it leaves the cluster a worker short."""
    texts = [None, "x" * 6000, *(f"{number} {' '.join(s.tokens)}" for number, s in enumerate(train_set * 40))]
    frame = spark.createDataFrame([(n, (text,)) for n, text in enumerate(texts)], "n int, post struct<body: string>")
    with pytest.raises(csw_ner.InputError, match="neither texts"):
        with_entities(frame, "spanglish", "n")
    with pytest.raises(csw_ner.InputError, match="already has a column"):
        with_entities(frame.withColumnRenamed("n", "Entities"), "spanglish", "post.body")
    collated = spark.sql("select 'Vamos a Madrid' collate UTF8_LCASE as text")
    assert with_entities(collated, "spanglish").schema.names == ["text", "entities"]
    (row,) = with_entities(collated, "spanglish", languages=True).collect()
    assert (row.entities[0].text, tuple(row.words[0])) == ("Madrid", (0, 5, "Vamos", "es"))
    tagger = csw_ner.load("spanglish").with_overlay(csw_ner.Gazetteer([("Lima", "CITY", "", "Q2868")]))
    tagged = with_entities(frame.repartition(24), tagger, "post.body", on_error="keep")

    worker = psutil.Process(cluster[1][0].pid)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(tagged.collect)
        while not any("onnxruntime" in mapped for mapped in map(libraries, worker.children(recursive=True))):
            assert not running.done(), running.result()[:1]
            time.sleep(0.05)
        for process in [worker, *worker.children(recursive=True)]:
            process.kill()
        assert not running.done()
        rows = sorted(running.result())

    assert [row.n for row in rows] == list(range(len(texts)))
    assert [row.entities for row in rows[:2]] == [[], None]
    expected = [[pytest.approx(vars(e), abs=1e-4) for e in result.entities] for result in tagger.tag(texts[2:])]
    assert [[entity.asDict() for entity in row.entities] for row in rows[2:]] == expected


def libraries(process):
    try:
        return " ".join(region.path for region in process.memory_maps())
    except psutil.Error:
        return ""
