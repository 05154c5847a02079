"""A search on a standalone Spark master, whose workers are processes of their own in another folder."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyspark
import pytest

pytestmark = pytest.mark.end_to_end


@pytest.fixture(scope="module")
def master(tmp_path_factory):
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
        yield url
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


@pytest.fixture
def search(command, master, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    Path("names.tsv").write_text("Lima\tLOC\n")
    data = ["--train", sample / "dev.conll", "--dev", sample / "dev.conll", "--gazetteer", "names.tsv"]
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
