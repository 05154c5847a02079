"""The search loop, with a formula in place of training. Trials still run in their own processes."""

import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from hyperopt import hp
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.util.tensor_util import make_ndarray

import csw_ner
from csw_ner import InputError, load_recipe
from csw_ner.search import isolation, open_search
from csw_ner.search.driver import Plan
from csw_ner.search.folder import claim_folder
from csw_ner.search.objective import Scoring
from csw_ner.training.logs import TensorBoardLog

SPACE = {
    "members.output_dropout": hp.uniform("dropout", 0, 0.9),
    "members.filters": hp.quniform("filters", 8, 64, 8),
    "how": hp.choice(
        "how",
        [
            {"members.optimizer": "nadam"},
            {"members.optimizer": "adam", "members.learning_rate": hp.loguniform("rate", -7, -3)},
        ],
    ),
}
PLAN = Plan(load_recipe("small"), SPACE, {"train": "abc"})


@pytest.fixture
def formula():
    def evaluate(params, _bars, _scoring):  # nested, so that it is sent to the trial's process by value
        f1 = 1 - abs(params["members.output_dropout"] - 0.3)
        return {"status": "ok", "dev_f1": f1, "curve": [f1]}

    return evaluate


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(isolation.Processes, "run", lambda _self, task: task())


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("csw_ner.search.driver.write_report", lambda *_arguments: None)


@pytest.fixture(autouse=True)
def no_tensorflow_in_trials(monkeypatch):
    monkeypatch.setattr("csw_ner.search.spark.Processes", lambda *folder, **_options: isolation.Processes(*folder))


def untimed(search):
    return [replace(trial, seconds=0) for trial in search.trials]


def test_a_broken_search_gives_the_trials_of_an_unbroken_one_past_start_up(tmp_path, formula, in_this_process):
    unbroken = PLAN.run(formula, tmp_path / "unbroken", trials=40)
    log = tmp_path / "broken/trials.jsonl"
    for total in (5, 23, 31):
        PLAN.run(formula, tmp_path / "broken", trials=total)
        log.write_bytes(log.read_bytes()[:-20])
    assert untimed(PLAN.run(formula, tmp_path / "broken", trials=40)) == untimed(unbroken)
    assert [json.loads(line)["number"] for line in log.read_text().splitlines()] == list(range(40))

    at_random = replace(PLAN, algorithm="random").run(formula, tmp_path / "random", trials=40)
    assert untimed(at_random)[:20] == untimed(unbroken)[:20]
    assert sum(t.dev_f1 for t in unbroken.trials[20:]) > sum(t.dev_f1 for t in at_random.trials[20:])
    assert {type(trial.params["members.filters"]) for trial in unbroken.trials} == {int}
    assert all(
        ("members.learning_rate" in t.params) == (t.params["members.optimizer"] == "adam") for t in unbroken.trials
    )
    assert load_recipe(tmp_path / "unbroken/best.toml") == unbroken.best_recipe
    assert unbroken.best.dev_f1 == max(trial.dev_f1 for trial in unbroken.trials)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"hashes": {"train": "other"}}, "data.train"),
        ({"space": {**SPACE, "members.filters": hp.quniform("filters", 8, 32, 8)}}, "space.members.filters"),
        ({"recipe": load_recipe("small", {"members.epochs": 2})}, "recipe.members.0.epochs"),
        ({"prune": True}, "options.prune"),
    ],
)
def test_a_change_is_noticed_and_named(tmp_path, formula, in_this_process, change, named):
    PLAN.run(formula, tmp_path / "s", trials=2)
    with pytest.raises(InputError, match=f"differs in: {named}\\. "):
        replace(PLAN, **change).run(formula, tmp_path / "s", trials=3)
    assert len(replace(PLAN, **change).run(formula, tmp_path / "s", trials=1, force=True).trials) == 1


def test_two_searches_cannot_write_one_folder(tmp_path, formula):
    with claim_folder(tmp_path / "s", PLAN._setup(), force=False), pytest.raises(InputError, match="Another search"):
        PLAN.run(formula, tmp_path / "s", trials=1, force=True)


def test_no_trial_starts_after_the_time_is_up(tmp_path, formula):
    assert PLAN.run(formula, tmp_path / "s", trials=5, minutes=0).trials == []


@pytest.mark.end_to_end
def test_failures_are_recorded_and_the_search_goes_on(tmp_path):
    def evaluate(_params, _bars, _scoring):
        turn = len(list(tmp_path.glob("turn*")))
        (tmp_path / f"turn{turn}").touch()
        print("noise on stdout")
        if turn == 1:
            raise ValueError("no good")
        if turn == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return {"status": "ok", "dev_f1": 0.5}

    trials = PLAN.run(evaluate, tmp_path / "s", trials=4).trials
    assert [trial.status for trial in trials] == ["ok", "failed", "failed", "ok"]
    assert [trial.reason for trial in trials[1:3]] == ["ValueError: no good", "killed by SIGKILL"]


@pytest.mark.end_to_end
def test_it_stops_with_the_reason_when_the_first_few_all_fail(tmp_path):
    with pytest.raises(InputError, match=r"All 3 trials have failed.*ZeroDivisionError"):
        PLAN.run(lambda *_arguments: 1 / 0, tmp_path / "s", trials=50)


@pytest.mark.end_to_end
def test_memory_is_flat_over_leaky_trials(tmp_path):
    def leak(_params, _bars, _scoring):
        sys.leaked = [*getattr(sys, "leaked", []), b"x" * 50_000_000]
        return {"status": "ok", "dev_f1": 1 / len(sys.leaked)}

    this, plan = psutil.Process(), replace(PLAN, algorithm="random")
    before, descriptors = this.memory_info().rss, this.num_fds()
    assert {trial.dev_f1 for trial in plan.run(leak, tmp_path / "s", trials=8, jobs=2).trials} == {1}
    assert this.memory_info().rss - before < 50_000_000
    assert this.num_fds() <= descriptors


@pytest.mark.end_to_end
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_jobs_run_side_by_side_and_none_outlives_the_search(tmp_path, stop):
    script = """
import os, signal, time, pathlib, csw_ner
from hyperopt import hp
from csw_ner.search.driver import Plan
signal.signal(signal.SIGINT, signal.default_int_handler)
def hang(*arguments):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(100)
Plan(csw_ner.load_recipe("small"), {"seed": hp.randint("seed", 9)}, {}).run(hang, "s", trials=9, jobs=2)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL) as search:
        while len(pids := list(tmp_path.glob("*.pid"))) < 2:
            assert search.poll() is None
            time.sleep(0.05)
        workers = [psutil.Process(int(Path(pid).stem)) for pid in pids]
        search.send_signal(stop)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    assert open_search(tmp_path / "s").trials == []


@pytest.mark.end_to_end
def test_spark_fills_the_gaps_in_the_same_log(tmp_path, formula):
    plan, log = replace(PLAN, algorithm="random"), tmp_path / "spark/trials.jsonl"
    local = plan.run(formula, tmp_path / "local", trials=6)
    plan.run(formula, tmp_path / "spark", trials=4)
    log.write_text("".join(line for line in log.read_text().splitlines(True) if json.loads(line)["number"] != 1))
    doomed = local.trials[5].params

    def on_spark(params, *rest):
        assert "pyspark" in " ".join(psutil.Process().parent().cmdline())
        assert params != doomed, "this one fails"
        return formula(params, *rest)

    resumed = plan.run(on_spark, tmp_path / "spark", trials=6, jobs=2, spark="local[2]")
    assert untimed(resumed)[:5] == untimed(local)[:5]
    assert "this one fails" in resumed.trials[5].reason
    assert sorted(json.loads(line)["number"] for line in log.read_text().splitlines()[3:]) == [1, 4, 5]


def test_the_top_few_are_retrained_on_new_seeds_once_and_the_steadiest_wins(in_this_process, tmp_path):
    asked = []

    def evaluate(params, _bars, scoring):
        asked.append((scoring.seeds_skipped, scoring.seeds))
        dropout = params["members.output_dropout"]
        return {"status": "ok", "dev_f1": 1 - dropout if scoring.seeds_skipped else dropout, "curve": [0.1, dropout]}

    for _ in range(2):
        search = PLAN.run(evaluate, tmp_path / "s", trials=6, retrain=3, board=TensorBoardLog(tmp_path / "logs"))
    assert asked == [(0, 1)] * 6 + [(1, 3)] * 3
    table = search.to_frame().sort_values("dev_f1", ascending=False)
    assert table["retrained"].notna().tolist() == [True] * 3 + [False] * 3
    assert table["members.output_dropout"].tolist() == table["dev_f1"].tolist()
    assert search.best.number == table.index[2]
    assert open_search(tmp_path / "s") == search
    assert load_recipe(tmp_path / "s/best.toml") == search.best_recipe

    reader = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "logs")).Reload()
    logged = {event.step: make_ndarray(event.tensor_proto).item() for event in reader.Tensors("search", "score")}
    assert logged == pytest.approx(table["dev_f1"].to_dict())
    assert len(reader.Tensors("trial-5", "dev_f1")) == 2
    with pytest.raises(InputError, match=r"options\.metric"):
        replace(PLAN, scoring=Scoring("macro_f1")).run(evaluate, tmp_path / "s", trials=7)


@pytest.mark.end_to_end
def test_the_next_process_has_tensorflow_ready_and_can_still_choose_its_threads():
    def task():
        was_imported = "tensorflow" in sys.modules
        csw_ner.configure(threads=1)
        return {"ready": was_imported}

    with isolation.Processes(start_ahead=True) as processes:
        assert [processes.run(task) for _ in range(2)] == [{"ready": False}, {"ready": True}]
