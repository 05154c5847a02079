"""Folders that a release saved open in every later one, and give what they gave then."""

import json
import shutil
from pathlib import Path

import pytest

import csw_ner
from csw_ner.benchmark import run_benchmark
from csw_ner.search import load_space, open_search, run_search
from csw_ner.workers import Workers


@pytest.fixture(params=sorted((Path(__file__).parents[1] / "fixtures").glob("format-*")), ids=lambda path: path.name)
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
    saved = Path(__file__).parents[1] / "fixtures/format-2"
    expected = json.loads((saved / "expected.json").read_bytes())
    found = [result.to_dict()["entities"] for result in csw_ner.load(saved / "int8").tag(expected["texts"])]
    # A last bit that differs between processors can tip an activation's rounding.
    assert found == [[pytest.approx(entity, abs=0.05) for entity in text] for text in expected["int8"]]


def test_a_model_can_be_fine_tuned(saved):
    overrides = {"members.epochs": 1, "members.learning_rate": 1e-9}
    corpus = saved / "corpus.conll"
    assert csw_ner.train(csw_ner.load(saved / "gated").member(0), corpus, overrides=overrides).evaluate(corpus).f1 > 0.5


def test_an_index_matches_the_same_names(saved, expected):
    index = csw_ner.load_gazetteer(saved / "index")
    assert json.dumps([index.longest_matches(t.split()) for t in expected["texts"]]) == json.dumps(expected["index"])


def test_a_search_opens_whole(saved, expected):
    search = open_search(saved / "search")
    assert [[trial.params, trial.dev_f1] for trial in search.trials] == expected["search"]
    assert search.best_recipe == csw_ner.load_recipe(saved / "search/best.toml")
    assert search.best.retrained == expected.get("retrained")
    if "selected" in expected:
        assert search.tagger.evaluate(saved / "dev.conll").f1 == pytest.approx(expected["selected"], abs=0.02)
    assert (search.selection and search.selection.score) == expected.get("selected")


def test_an_older_search_is_not_mixed_with_todays_trials(tmp_path):
    saved = Path(__file__).parents[1] / "fixtures/format-3"
    shutil.copytree(saved / "search", tmp_path / "search")
    corpora, space = (saved / "corpus.conll", saved / "dev.conll"), load_space(saved / "space.toml")
    with pytest.raises(csw_ner.InputError, match="of an earlier release"):
        run_search("small", *corpora, space, trials=3, out=tmp_path / "search")
    assert open_search(tmp_path / "search") == open_search(saved / "search")


@pytest.mark.parametrize("version", [2, 3])
def test_an_older_benchmark_keeps_its_runs_and_tables_beside_new_ones(
    version, dev_set, train_set, tmp_path, monkeypatch
):
    folder = Path(shutil.copytree(Path(__file__).parents[1] / f"fixtures/format-{version}/benchmark", tmp_path / "b"))
    before = {file: file.read_bytes() for file in folder.rglob("*.json*")}
    (folder / "results.md").write_text("the earlier table")
    outcome = {"status": "ok", "costs": {}, "tags": [" ".join(sentence.tags) for sentence in dev_set]}
    monkeypatch.setattr(Workers, "run", lambda *_arguments: outcome)
    assert run_benchmark(["small"], train_set, dev_set, seeds=1, out=folder).systems["small"].f1 == [1]
    assert all(file.read_bytes().startswith(content) for file, content in before.items())
    assert (folder / "earlier-results.md").read_text() == "the earlier table"


def test_a_crf_hashed_words_and_languages_give_what_they_gave():
    saved = Path(__file__).parents[1] / "fixtures/format-4"
    expected = json.loads((saved / "expected.json").read_bytes())
    found = [result.to_dict() for result in csw_ner.load(saved / "light").tag(expected["texts"], languages=True)]
    assert any(result["entities"] for result in found)
    for ours, theirs in zip(found, expected["light"], strict=True):
        assert ours["entities"] == [pytest.approx(entity, abs=1e-3) for entity in theirs["entities"]]
        assert ours["words"] == theirs["words"]
