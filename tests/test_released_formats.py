"""Folders that a release saved open in every later one, and give what they gave then."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest

import csw_ner
from csw_ner.benchmark import run_benchmark
from csw_ner.runs.pool import Workers
from csw_ner.search import load_space, open_search, run_search


@pytest.fixture(params=sorted((Path(__file__).parent / "fixtures").glob("format-*")), ids=lambda path: path.name)
def saved(request):
    return request.param


@pytest.fixture
def expected(saved):
    return json.loads((saved / "expected.json").read_bytes())


@pytest.mark.parametrize("network", ["gated", "moe"])
def test_a_model_finds_the_same_entities(saved, expected, network):
    found = [result.to_dict()["entities"] for result in csw_ner.load(saved / network).tag(expected["texts"])]
    assert any(found)
    assert found == [[pytest.approx(entity, abs=1e-3) for entity in text] for text in expected[network]]


def test_an_int8_model_finds_the_same_entities():
    saved = Path(__file__).parent / "fixtures/format-2"
    expected = json.loads((saved / "expected.json").read_bytes())
    found = [result.to_dict()["entities"] for result in csw_ner.load(saved / "int8").tag(expected["texts"])]
    # A last bit that differs between processors can tip an activation's rounding.
    assert found == [[pytest.approx(entity, abs=0.05) for entity in text] for text in expected["int8"]]


def test_a_model_can_be_fine_tuned(saved):
    overrides = {"members.epochs": 1, "members.learning_rate": 1e-9}
    corpus = saved / "corpus.conll"
    assert csw_ner.train(csw_ner.load(saved / "gated").member(0), corpus, overrides=overrides).evaluate(corpus).f1 > 0.5


def test_a_search_of_version_1_goes_on_under_todays_built_in_recipe(tmp_path):
    saved = Path(__file__).parent / "fixtures/format-1"
    shutil.copytree(saved / "search", tmp_path / "search")
    corpus, space = saved / "corpus.conll", load_space(saved / "space.toml")
    assert len(run_search("small", corpus, corpus, space, trials=2, out=tmp_path / "search").trials) == 2


def test_an_index_matches_the_same_names(saved, expected):
    index = csw_ner.load_gazetteer(saved / "index")
    assert json.dumps([index.longest_matches(t.split()) for t in expected["texts"]]) == json.dumps(expected["index"])


def test_a_search_opens_and_goes_on(saved, expected, tmp_path, monkeypatch):
    search = open_search(saved / "search")
    assert [[trial.params, trial.dev_f1] for trial in search.trials] == expected["search"]
    assert search.best_recipe == csw_ner.load_recipe(saved / "search/best.toml")

    monkeypatch.setattr(Workers, "run", lambda *_arguments: {"status": "ok", "dev_f1": 0.0})
    shutil.copytree(saved / "search", tmp_path / "search")
    corpus, space = saved / "corpus.conll", load_space(saved / "space.toml")
    dev = saved / "dev.conll" if (saved / "dev.conll").exists() else corpus
    resumed = run_search(search.recipe, corpus, dev, space, trials=3, out=tmp_path / "search")
    assert resumed.trials[:-1] == search.trials


def test_an_older_search_keeps_the_defaults_that_it_began_with(tmp_path, monkeypatch):
    saved = Path(__file__).parent / "fixtures/format-2"
    shutil.copytree(saved / "search", tmp_path / "search")
    monkeypatch.setattr(Workers, "run", lambda *_arguments: {"status": "ok", "dev_f1": 0.0})
    corpus, begun = saved / "corpus.conll", open_search(saved / "search").recipe
    resume = partial(
        run_search, train=corpus, dev=corpus, space=load_space(saved / "space.toml"), trials=3, out=tmp_path / "search"
    )
    with pytest.raises(csw_ner.InputError, match="min_steps"):
        resume(begun, overrides={"members.min_steps": 25})
    assert resume(begun.with_values({"members.min_steps": 25})).recipe == begun


def test_an_older_search_with_a_scout_goes_on_though_recipes_have_more_keys(
    train_set, dev_set, tmp_path, monkeypatch, reseal
):
    monkeypatch.setattr(Workers, "run", lambda *_arguments: {"status": "ok", "dev_f1": 0.0})
    recipe, folder = csw_ner.load_recipe("small", {"scout.recipe": "small"}), tmp_path / "search"
    search = partial(run_search, recipe, train_set, dev_set, load_space("small"), out=folder, prune=False)
    search(trials=1, retrain=0)
    reseal(folder, lambda manifest: manifest["setup"]["data"].update(scout="of fewer keys"))
    with pytest.raises(csw_ner.InputError, match=r"data\.scout"):
        search(trials=2, retrain=0)
    reseal(folder, lambda manifest: manifest.update(format_version=2))
    assert len(search(trials=2, retrain=0).trials) == 2


def test_a_search_keeps_its_retraining_and_a_benchmark_its_runs(tmp_path, monkeypatch):
    saved = Path(__file__).parent / "fixtures/format-2"
    expected, corpus = json.loads((saved / "expected.json").read_bytes()), saved / "corpus.conll"
    assert open_search(saved / "search").best.retrained == expected["retrained"] > 0

    shutil.copytree(saved / "benchmark", tmp_path / "benchmark")
    (run,) = (tmp_path / "benchmark/runs").iterdir()
    run = run.rename(run.with_stem("95422ee45ee764af1e889e03"))  # its name under the recipe keys of the release
    monkeypatch.delattr(Workers, "run")
    found = run_benchmark(["small"], corpus, corpus, seeds=1, out=tmp_path / "benchmark")
    assert found.systems["small"].f1 == expected["benchmark"]
    assert run.exists()
