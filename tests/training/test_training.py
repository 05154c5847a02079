from dataclasses import replace

import numpy as np
import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.training.job import Job

TINY = {"members.epochs": 3, "members.word_dim": 8, "members.lstm_units": 4, "members.filters": 4}


class Killed(Exception):
    pass


def kill_after(number):
    def watch(epoch):
        if epoch.number == number:
            raise Killed

    return watch


@pytest.mark.parametrize("name", ["small", "xlmr"])
def test_a_killed_run_resumes_and_ends_byte_for_byte_as_an_unbroken_one(name, tmp_path, train_set, dev_set, encoder):
    overrides = (
        TINY if name == "small" else {"members.encoder": encoder, "members.stage_one_epochs": 0, "members.epochs": 3}
    )

    def train(out, on_epoch=None):
        return csw_ner.train(name, train_set[:60], dev_set, overrides=overrides, out=tmp_path / out, on_epoch=on_epoch)

    train("unbroken")
    with pytest.raises(Killed):
        train("resumed", kill_after(2))
    epochs = []
    train("resumed", epochs.append)
    assert [epoch.number for epoch in epochs] == [3]
    assert (tmp_path / "resumed/manifest.json").read_bytes() == (tmp_path / "unbroken/manifest.json").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "unbroken"]


@pytest.mark.parametrize(("keep", "shares"), [("best", [0, 1, 0]), ("average", [0, 0.5, 0.5])])
def test_the_best_epoch_or_the_mean_of_the_later_ones_is_kept(train_set, dev_set, monkeypatch, keep, shares):
    scores, weights = iter([0.2, 0.9, 0.1]), []

    def scripted_f1(network, _dev):
        weights.append(network.get_arrays()["dense_0/kernel"])
        return next(scores)

    monkeypatch.setattr("csw_ner.training.loop.member_f1", scripted_f1)
    tagger = csw_ner.train("small", train_set[:40], dev_set, overrides={**TINY, "members.keep": keep})
    kept = tagger._model.networks[0].get_arrays()["dense_0/kernel"]
    np.testing.assert_allclose(kept, np.tensordot(shares, weights, 1), atol=1e-6)


def test_each_member_can_be_scored_alone(gated, dev_set):
    last_epochs = [history[-1]["dev_f1"] for history in gated.record["history"]]
    assert [gated.member(number).evaluate(dev_set).f1 for number in (0, 1)] == last_epochs


def test_divergence_is_an_error(train_set):
    with pytest.raises(InputError, match="diverged"):
        csw_ner.train("small", train_set, overrides={**TINY, "members.learning_rate": 1e30})


@pytest.mark.parametrize(
    ("recipe", "train", "message"),
    [
        ("small", [], "training data is empty"),
        ("small", "missing.conll", "Cannot read missing.conll"),
        ("small", [Sentence(["a"])], "no entity tags"),
        ("small", [Sentence(["a"], ["O"])], "no entities"),
        ("smal", [], "Did you mean 'small'"),
        (
            "calcs2018",
            [Sentence(["a"], ["B-X"])],
            r"(?s)csw-ner vectors align.*csw-ner fetch ark-pos.*resources\.pos=PATH",
        ),
    ],
)
def test_bad_input_is_refused_before_training(recipe, train, message):
    with pytest.raises(InputError, match=message):
        csw_ner.train(recipe, train)


def test_an_existing_model_is_refused_before_training(gated, gated_path, train_set):
    with pytest.raises(InputError, match="--force"):
        csw_ner.train("small", train_set, out=gated_path, on_epoch=kill_after(1))


def test_a_lower_case_corpus_gives_a_model_that_lowers_its_input(train_set):
    lowered = [replace(sentence, tokens=[token.lower() for token in sentence.tokens]) for sentence in train_set]
    casings = [Job.check("small", corpus, None, None, None).recipe.text.casing for corpus in (train_set, lowered)]
    assert casings == ["keep", "lower"]


@pytest.mark.parametrize(("mode", "expected"), [("always", (1, 1)), ("training", (1, 2)), ("never", (2, 2))])
def test_replacements_are_switched_as_in_table_1(mode, expected):
    from csw_ner.networks.gated.features import GatedFeaturizer
    from csw_ner.networks.inputs import Inputs
    from csw_ner.networks.resources import Resources
    from csw_ner.recipes.schema import GatedConfig

    inputs = Inputs([Sentence(["#uno", "#dos"], ["O", "B-X"])], Resources(csw_ner.Gazetteer()))
    featurizer = GatedFeaturizer.fit(GatedConfig(normalize=mode), inputs)
    assert tuple(len(np.unique(featurizer.encode(inputs, types).forms)) for types in (["X"], None)) == expected
