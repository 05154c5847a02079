"""Workers, in real processes."""

import gc
import os
import signal
import sys
import time

import psutil
import pytest

from csw_ner.workers import Setup, Workers


@pytest.fixture
def run():
    workers = Workers({"tasks": 0})
    yield lambda task, setup=Setup(): workers.run(task, setup)  # noqa: B008
    workers.close()


@pytest.fixture
def count():
    def task(shared):  # nested, so that it is sent to the worker by value
        print("noise on stdout")
        shared["tasks"] += 1
        return {"status": "ok", "tasks": shared["tasks"]}

    return task


def test_a_worker_lasts_until_its_setup_changes(run, count):
    assert [run(count)["tasks"] for _ in range(3)] == [1, 2, 3]
    assert run(count, Setup(threads=1))["tasks"] == 1


def test_a_worker_that_fails_or_dies_is_replaced(run, count):
    assert run(lambda _shared: 1 / 0)["reason"] == "ZeroDivisionError: division by zero"
    assert run(lambda _shared: os.kill(os.getpid(), signal.SIGKILL))["reason"] == "killed by SIGKILL"
    assert run(lambda _shared: sys.exit("last words"))["reason"] == "SystemExit: last words"
    assert run(count)["tasks"] == 1


def test_a_worker_that_grows_is_replaced(run):
    def leak(shared):
        shared[len(shared)] = b"x" * 200_000_000
        time.sleep(0.6)  # loky looks at its memory once a second
        return {"status": "ok", "leaks": len(shared) - 1}

    assert 1 < max(run(leak)["leaks"] for _ in range(7)) <= 5


def test_workers_that_have_ended_leave_nothing_open(run, count):
    run(count, Setup(single_use=True))
    descriptors = psutil.Process().num_fds()
    assert [run(count, Setup(single_use=True))["tasks"] for _ in range(3)] == [1, 1, 1]
    deadline = time.monotonic() + 10  # a thread of the queue closes the last pipe a moment later
    while psutil.Process().num_fds() > descriptors and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.05)
    assert psutil.Process().num_fds() <= descriptors
