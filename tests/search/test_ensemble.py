"""Selecting among trials, and the model that a search leaves."""

import json
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hyperopt import hp
from sklearn.metrics import log_loss

import csw_ner
from csw_ner import InputError
from csw_ner.corpus.labels import Labels
from csw_ner.model.model import Model
from csw_ner.search import ensemble, load_space, open_search, run_search
from csw_ner.search.objective import Scoring
from csw_ner.search.selection import Candidate, Selector
from csw_ner.search.space import check_space
from csw_ner.search.trained import Predictions
from csw_ner.submissions import reproduce, submit
from csw_ner.workers import Workers

LABELS = Labels(["A"])
GOLD = [csw_ner.Sentence([f"w{number}", "x"], ["B-A", "O"]) for number in range(300)]


def candidate(number, noise, speed=100.0, shared_keys=""):
    """A trial whose mistakes are its own."""
    logits = 2.0 * LABELS.allowed(GOLD) + noise * np.random.default_rng(number).normal(size=(600, 3)) - [0, 0, 9]
    probabilities = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(np.float32)
    path = probabilities.argmax(axis=1)
    f1 = csw_ner.score(GOLD, LABELS.tagged(GOLD, path)).f1
    return Candidate(number, Predictions(LABELS, probabilities, path, 0.0), f1, speed, shared_keys)


def test_trials_with_different_mistakes_are_joined_and_a_useless_one_is_not():
    found = Selector(GOLD, Scoring()).select([*(candidate(number, 1.5) for number in range(4)), candidate(9, 40)])
    assert found.cross_validated > found.single_cross_validated + 0.05
    assert sum(found.weights.values()) == pytest.approx(1) and found.weights.get(9, 0) <= 0.05
    assert [speed for _, _, speed in found.steps[:2]] == [100, 50] and found.steps[-1][1] == found.score


def test_greedy_selection_is_close_to_the_best_of_all_mixtures():
    trials = [candidate(number, noise) for number, noise in enumerate([1, 1.5, 2])]
    least = min(
        log_loss(LABELS.ids(GOLD), np.mean([t.predictions.probabilities for t in chosen], axis=0), labels=[0, 1, 2])
        for chosen in combinations_with_replacement(trials, 10)
    )
    assert Selector(GOLD, Scoring()).loss(trials) == pytest.approx(least, rel=0.02)


def test_the_best_trial_stands_alone_if_no_ensemble_beats_it():
    assert Selector(GOLD, Scoring()).select([candidate(0, 1.5), candidate(1, 0.4), candidate(2, 0.45)]).weights == {
        1: 1
    }


def test_the_cross_validated_score_is_not_the_luck_of_the_best_of_many():
    luck = []
    for first in range(0, 100, 20):
        trials = [candidate(number, 2, shared_keys=str(number)) for number in range(first, first + 20)]
        found = Selector(GOLD, Scoring()).select(trials)
        assert len(found.weights) == 1, "trials that no recipe could hold together"
        luck.append(found.score - found.single_cross_validated)
    assert np.mean(luck) > 0.005


@pytest.mark.parametrize(("min_speed", "chosen"), [(45, 2), (90, 1), (1000, 1)])
def test_a_limit_on_speed_bounds_the_selection(min_speed, chosen):
    trials = [candidate(9, 0.5, speed=10), *(candidate(number, 1.5) for number in range(4))]
    found = Selector(GOLD, Scoring(), min_speed).select(trials)
    assert (len(found.weights), 9 in found.weights, found.tokens_per_second) == (chosen, False, 100 / chosen)


def test_the_space_of_auto_changes_the_kind_of_member():
    members = [recipe.members[0] for recipe in check_space(load_space("auto"), csw_ner.load_recipe("crf"))]
    assert {member.network for member in members} == {"crf", "gated", "moe"}
    with pytest.raises(InputError, match="--trials or --minutes"):
        run_search("auto", "train.conll", "dev.conll", out="search")


@pytest.fixture
def search(train_set, dev_set, tmp_path, monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))
    monkeypatch.setattr("csw_ner.search.report.plot_search", lambda *_arguments: b"")
    space = {"members.c2": hp.loguniform("c2", -4, 0), "members.window": hp.choice("window", [0, 1, 2])}

    def run(trials, recipe="crf", space=space, train=train_set[:60], dev=dev_set, **options):
        return run_search(recipe, train, dev, space, trials=trials, out=tmp_path / "s", **options)

    return run


@pytest.fixture
def all_chosen(monkeypatch):
    """Dev is too small here to be sure that an ensemble wins."""
    monkeypatch.setattr(Selector, "greedy", lambda _, ranked, __: dict.fromkeys(ranked, 1 / len(ranked)))
    monkeypatch.setattr(Selector, "_cross_validate", lambda *_arguments: (1.0, 0.0))


def test_a_search_has_a_model_from_its_first_trial_on(search, dev_set, tmp_path, all_chosen):
    first = search(1)
    assert first.tagger.evaluate(dev_set).f1 == first.best.dev_f1 == first.selection.score > 0
    found = search(3)
    assert len(found.tagger.recipe.members) == 3 and "ensemble of 3" in found.summary()
    assert found.tagger.evaluate(dev_set).f1 == found.selection.score == found.tagger.record["dev_f1"]
    assert open_search(tmp_path / "s") == found and 'id="ensemble"' in (tmp_path / "s/report.html").read_text()
    assert len(search(1, force=True).tagger.recipe.members) == len(list((tmp_path / "s/members").iterdir())) == 1


def test_with_folds_it_selects_on_them_and_the_model_has_seen_all_the_data(search, train_set):
    found = search(2, dev=None, folds=2)
    assert found.tagger.record["sentences"] == 60
    assert found.selection.score < found.tagger.evaluate(train_set[:60]).f1


def test_members_that_are_not_chosen_go_past_the_limit(search, tmp_path, monkeypatch):
    monkeypatch.setattr(ensemble, "_MOST_SPARE_BYTES", 0)
    found = search(3, min_speed=1e9)
    assert [place.name for place in (tmp_path / "s/members").iterdir()] == [f"trial-{min(found.selection.weights)}"]


def test_a_model_of_the_users_own_is_not_replaced(search, crf, tmp_path):
    search(1)
    crf.save(tmp_path / "s/model", force=True)
    for force in (False, True):
        with pytest.raises(InputError, match="no search made"):
            search(2, force=force)


@pytest.mark.end_to_end
def test_an_ensemble_of_two_kinds_is_trained_again_to_the_byte(search, sample, tmp_path, all_chosen, monkeypatch):
    monkeypatch.setattr("csw_ner.submissions.reproducing.configure", lambda **_options: None)
    gated = {"members.network": "gated", "members.word_dim": 8, "members.epochs": 2}
    points = [{**gated, "members.filters": 8}, {**gated, "members.filters": 16}]
    space = {"kind": hp.choice("kind", [{"members.network": "crf"}, *points])}
    found = search(3, space=space, train=sample / "train.conll", dev=sample / "dev.conll", points_to_evaluate=points)
    again = csw_ner.train(found.tagger.recipe, sample / "train.conll", sample / "dev.conll")
    for ours, theirs in zip(Model.load(tmp_path / "s/model").members, again._model.members, strict=True):
        assert all(np.array_equal(array, theirs.arrays[name]) for name, array in ours.arrays.items())
    submit(tmp_path / "s/model", sample / "dev.conll", tmp_path / "out.txt", format="lince")
    assert reproduce(tmp_path / "out.txt.json", tmp_path / "again.txt", data=sample).identical


@pytest.mark.end_to_end
def test_auto_needs_only_minutes(command, sample, tmp_path):
    data = ["--train", sample / "train.conll", "--dev", sample / "dev.conll", "--out", tmp_path / "s"]
    assert "Cross-validated" in command("search", "auto", *data, "--minutes", 0.2).stdout
    assert json.loads(command("tag", tmp_path / "s/model", stdin="Vamos a Madrid\n").stdout)["entities"]
