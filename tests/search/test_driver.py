"""The search loop, with a formula in place of training."""

import json
import math
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hyperopt import hp
from hyperopt.early_stop import no_progress_loss
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.util.tensor_util import make_ndarray

from csw_ner import InputError, Sentence, load_recipe
from csw_ner.progress import TensorBoardLog
from csw_ner.search import load_space
from csw_ner.search.auto import AutoSettings
from csw_ner.search.folder import claim_search, open_search
from csw_ner.search.loop import Loop
from csw_ner.search.objective import Scoring
from csw_ner.search.report import Report
from csw_ner.search.results import Search
from csw_ner.search.settings import Settings
from csw_ner.search.space import params_at, point_of
from csw_ner.search.suggestion import as_tpe_should_see
from csw_ner.search.trial import Trial, is_below_minimum, minimum_scores
from csw_ner.training.runs import scheduler
from csw_ner.workers import Setup, failure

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
PLAN = Settings(load_recipe("small", {"members.filters": 64}), SPACE, {"train": "abc"})


def peak_at(best, asked=None):
    def evaluate(params, minimums, scoring):
        final, curve = 1 - abs(params["members.output_dropout"] - best), []
        if asked is not None:
            asked.append((scoring.seeds_skipped, scoring.seeds))
        for epoch in range(1, 17):
            curve.append(final * epoch / 16)
            if is_below_minimum(curve, [], minimums):
                return {"status": "pruned", "dev_f1": curve[-1], "curve": curve}
        return {"status": "ok", "dev_f1": final, "scores": [final] * scoring.seeds, "curve": curve}

    return evaluate


@pytest.fixture
def search(tmp_path, monkeypatch):
    monkeypatch.setattr(Report, "write", lambda *_arguments: None)

    def run(plan, evaluate, trials, out="s", retrain=0, minutes=math.inf, force=False, **options):
        def submit(task):
            (future := Future()).set_result(task(evaluate))
            return future

        with claim_search(tmp_path / out, plan.setup(), 0, force=force) as found:
            no_members = SimpleNamespace(resume=lambda _trials: None, write=lambda _selection: None)
            deadline = time.monotonic() + 60 * minutes
            return Loop(plan, found, tmp_path / out, submit, no_members, **options).run(trials, retrain, deadline)

    return run


@pytest.mark.parametrize("prune", [False, True])
def test_a_broken_search_gives_the_trials_of_an_unbroken_one_past_start_up(search, tmp_path, prune):
    plan, log = replace(PLAN, prune=prune), tmp_path / "s/trials.jsonl"
    unbroken = search(plan, peak_at(0.6), 40, "unbroken")
    for total in (5, 23, 31):
        search(plan, peak_at(0.6), total)
        log.write_bytes(log.read_bytes()[:-20])
    assert search(plan, peak_at(0.6), 40).trials == unbroken.trials
    assert [json.loads(line)["number"] for line in log.read_text().splitlines()] == list(range(40))

    at_random = search(replace(plan, algorithm="random"), peak_at(0.6), 40, "random")
    assert at_random.trials[:10] == unbroken.trials[:10]
    distances = [
        sum(abs(t.params["members.output_dropout"] - 0.6) for t in s.trials[20:]) for s in (unbroken, at_random)
    ]
    assert distances[0] < distances[1]
    assert {type(trial.params["members.filters"]) for trial in unbroken.trials} == {int}
    assert all(
        ("members.learning_rate" in t.params) == (t.params["members.optimizer"] == "adam") for t in unbroken.trials
    )
    assert load_recipe(tmp_path / "unbroken/best.toml") == unbroken.best_recipe
    assert next(iter(unbroken.importance().items())) == ("members.output_dropout", pytest.approx(0.9, abs=0.1))


def test_halving_finds_the_same_winner_in_fewer_epochs_and_spares_the_first(search):
    plan = replace(PLAN, algorithm="random")
    whole, halved = (search(replace(plan, prune=prune), peak_at(0.6), 30, str(prune)) for prune in (False, True))
    assert halved.best.params == whole.best.params
    epochs = [len(trial.curve) for trial in halved.trials]
    assert min(epochs) > 1 and epochs[0] == 16 and sum(epochs) < 0.6 * 30 * 16


def test_dev_loss_parts_trials_that_have_found_nothing():
    history = [
        Trial(n, {}, "ok", 0.0, curve=[0.0] * 8, dev_losses=[loss] * 8) for n, loss in enumerate([0.9, 0.3, 0.5, 0.7])
    ]
    minimums = minimum_scores(history, 8)
    rung = min(minimums)
    assert [is_below_minimum([0.0] * rung, [loss] * rung, minimums) for loss in (0.2, 0.8)] == [False, True]
    assert not is_below_minimum([0.01] * rung, [None] * rung, minimums)
    found = Search(PLAN.recipe, None, history)
    assert (found.best.number, "no winner" in found.summary()) == (1, True)


def test_given_points_and_the_recipes_own_values_come_first_and_tpe_knows_them(search):
    points = [{"members.filters": 16, "members.lstm_units": 7}]
    given, own, _ = (found := search(replace(PLAN, points=points), peak_at(0.6), 3)).trials
    assert given.params == own.params | points[0]
    assert found.start is own and found.recipe_of(own) == PLAN.recipe
    assert own.vals == {"dropout": 0.3, "filters": 64, "how": 1, "rate": 0.005}
    assert params_at(SPACE, own.vals) == own.params


def test_a_start_outside_the_space_or_with_unlike_members_is_still_the_recipe():
    space = {"members.pooling": hp.choice("p", ["max"]), "members.filters": hp.choice("f", [8, 16])}
    assert point_of(space, load_recipe("calcs2018")) == ({"members.filters": 64}, {})


def test_no_point_is_trained_twice(search):
    asked, space = [], {"members.output_dropout": hp.choice("dropout", [0.1, 0.3, 0.5])}
    found = search(replace(PLAN, space=space), peak_at(0.6, asked), 6)
    assert (len(asked), [trial.same_as is None for trial in found.trials]) == (3, [True] * 3 + [False] * 3)
    assert found.best.params == {"members.output_dropout": 0.5}


def test_early_stopping_is_hyperopts_and_holds_on_resuming(search):
    stopped = search(PLAN, peak_at(0.3), 30, early_stop_fn=no_progress_loss(4))
    assert len(stopped.trials) == 4
    assert search(PLAN, peak_at(0.3), 30, early_stop_fn=no_progress_loss(4)).trials == stopped.trials
    trials = stopped.to_hyperopt()
    assert (trials.losses(), trials.argmin) == ([-t.dev_f1 for t in stopped.trials], stopped.best.vals)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"hashes": {"train": "other"}}, "data.train"),
        ({"space": {**SPACE, "members.filters": hp.quniform("filters", 8, 32, 8)}}, "space.members.filters"),
        ({"recipe": PLAN.recipe.with_values({"members.epochs": 2})}, "recipe.members.0.epochs"),
        ({"prune": True}, "options.prune"),
        ({"scoring": Scoring(lambda scores: scores.recall)}, "options.metric"),
    ],
)
def test_a_change_is_noticed_and_named(search, change, named):
    search(PLAN, peak_at(0.6), 2)
    with pytest.raises(InputError, match=f"differs in: {named}\\. "):
        search(replace(PLAN, **change), peak_at(0.6), 3)
    assert len(search(replace(PLAN, **change), peak_at(0.6), 1, force=True).trials) == 1


def test_two_searches_cannot_write_one_folder(search, tmp_path):
    with claim_search(tmp_path / "s", PLAN.setup(), 0, force=False), pytest.raises(InputError, match="Another search"):
        search(PLAN, peak_at(0.6), 1, force=True)


def test_no_trial_starts_after_the_time_is_up(search):
    assert search(PLAN, peak_at(0.6), 5, minutes=0).trials == []


def test_it_stops_with_the_reason_when_the_first_few_all_fail(search):
    with pytest.raises(InputError, match=r"All 3 trials have failed.*no good"):
        search(PLAN, lambda *_arguments: failure("no good"), 50)


@pytest.mark.parametrize(("best", "verdict"), [(0.6, "The starting recipe has 70.00 ± 0.00"), (0.3, "Nothing beat")])
def test_the_winner_is_confirmed_beside_the_start_only_on_request(search, best, verdict):
    asked = []
    assert "biased upwards" in search(PLAN, peak_at(best, asked), 10).summary()
    assert set(asked) == {(0, 1)}
    found = search(PLAN, peak_at(best), 10, retrain=1)
    assert found.best.retrained and found.start.retrained and verdict in found.summary()


def auto(words):
    train = [Sentence(["palabra"] * 10, ["B-PER"] * 10)] * (words // 10)
    return AutoSettings(load_recipe("crf"), load_space("auto"), {}, train=train)


def kind_of(trial):
    return trial.params.get("members.encoder", trial.params["members.network"])


def test_auto_starts_with_its_portfolio_from_the_cheapest_and_takes_transformers_only_if_they_fit(search):
    def kinds(minutes):
        evaluate = lambda *_arguments: {"status": "ok", "dev_f1": 0.5, "seconds": 1}  # noqa: E731
        return [kind_of(trial) for trial in search(auto(30_000), evaluate, 12, str(minutes), minutes=minutes).trials]

    assert [kind[:5] for kind, _ in groupby(kinds(600))][:4] == ["crf", "gated", "sente", "Faceb"]
    assert set(kinds(3)) == {"crf", "gated"}
    assert set(kinds(0.2)) == {"crf"}


@pytest.mark.parametrize("gaining", ["crf", "gated"])
def test_auto_spends_its_time_on_the_kind_that_adds_most_and_drops_one_that_fails(search, gaining):
    def evaluate(params, *_arguments):
        if "members.encoder" in params:
            return failure("no download")
        return {"status": "ok", "dev_f1": 0.5, "gain": 0.05 * (params["members.network"] == gaining)}

    unbroken = search(auto(30_000), evaluate, 20, "unbroken").trials
    assert [kind_of(trial) for trial in unbroken[-8:]].count(gaining) >= 7
    assert sum(trial.status == "failed" for trial in unbroken) == 2
    search(auto(30_000), evaluate, 14)
    assert search(auto(30_000), evaluate, 20).trials == unbroken


def test_auto_gives_up_a_trial_that_is_running_when_the_time_is_up(tmp_path, monkeypatch):
    def submit(_task):
        futures.append(Future())
        futures[0].done() or futures[0].set_result({"status": "ok", "dev_f1": 0.5})
        return futures[-1]

    monkeypatch.setattr(Report, "write", lambda *_arguments: None)
    futures, no_members = [], SimpleNamespace(resume=lambda _trials: None, write=lambda _selection: None)
    with claim_search(tmp_path / "s", auto(10).setup(), 0, force=False) as found:
        found = Loop(auto(10), found, tmp_path / "s", submit, no_members).run(None, 0, time.monotonic() + 4)
    assert (len(futures), len(found.trials)) == (2, 1)


def test_the_top_few_are_retrained_on_new_seeds_once_and_the_steadiest_wins(search, tmp_path):
    asked = []

    def evaluate(params, _bars, scoring):
        asked.append((scoring.seeds_skipped, scoring.seeds))
        dropout = params["members.output_dropout"]
        return {
            "status": "ok",
            "dev_f1": 1 - abs(dropout - 0.6) if scoring.seeds_skipped else dropout,
            "curve": [0.1, dropout],
        }

    for _ in range(2):
        found = search(PLAN, evaluate, 12, retrain=3, board=TensorBoardLog(tmp_path / "logs"))
    assert asked == [(0, 1)] * 12 + [(1, 3)] * 4
    table = found.to_frame().sort_values("dev_f1", ascending=False)
    assert set(table.index[table["retrained"].notna()]) == {*table.index[:3], 0}
    assert found.best.number == table["retrained"].idxmax() != table.index[0]
    assert open_search(tmp_path / "s") == found
    assert load_recipe(tmp_path / "s/best.toml") == found.best_recipe

    reader = EventMultiplexer().AddRunsFromDirectory(str(tmp_path / "logs")).Reload()
    logged = {event.step: make_ndarray(event.tensor_proto).item() for event in reader.Tensors("search", "score")}
    assert logged == pytest.approx(table["dev_f1"].to_dict())
    assert len(reader.Tensors("trial-5", "dev_f1")) == 2


@pytest.mark.end_to_end
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_jobs_run_side_by_side_and_none_outlives_the_search(tmp_path, stop):
    script = """
import os, signal, time, pathlib
from csw_ner.workers import Setup
from csw_ner.training.runs import scheduler
signal.signal(signal.SIGINT, signal.default_int_handler)
def hang(_shared):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(100)
with scheduler(None, 2, None) as submit:
    [submit(hang, Setup()) for _ in range(3)][0].result()
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL) as search:
        while len(pids := list(tmp_path.glob("*.pid"))) < 2:
            assert search.poll() is None
            time.sleep(0.05)
        workers = [psutil.Process(int(Path(pid).stem)) for pid in pids]
        search.send_signal(stop)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    assert len(list(tmp_path.glob("*.pid"))) == 2


@pytest.mark.end_to_end
def test_workers_last_on_spark_too_and_a_failure_is_told():
    def count(shared):
        assert "pyspark" in " ".join(psutil.Process().parent().cmdline())
        shared.append(None)
        assert len(shared) < 3, "this one fails"
        return {"status": "ok", "tasks": len(shared)}

    with scheduler([], 1, "local[1]") as submit:
        outcomes = [submit(count, Setup()).result() for _ in range(4)]
    assert [outcome.get("tasks") for outcome in outcomes] == [1, 2, None, 1]
    assert "this one fails" in outcomes[2]["reason"]


def test_a_pruned_trials_best_epoch_does_not_lead_tpe_past_the_finished_trials():
    outcomes = [("ok", 0.55), ("ok", 0.57), ("ok", 0.58), ("pruned", 0.59), ("pruned", 0.4), ("failed", None)]
    history = [Trial(number, {}, *outcome) for number, outcome in enumerate(outcomes)]
    assert [trial.dev_f1 for trial in as_tpe_should_see(history)] == [0.55, 0.57, 0.58, 0.57, 0.4, None]
