import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.corpus.labels import Labels
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.words import WordFeaturizer
from csw_ner.resources.collection import Resources
from csw_ner.training.plan import warn_about

TINY = {"members.epochs": 3, "members.word_dim": 8, "members.lstm_units": 4, "members.filters": 4}


class Killed(Exception):
    pass


def kill_after(number, member=0):
    def watch(epoch):
        if (epoch.member, epoch.number) == (member, number):
            raise Killed

    return watch


TWO_STAGES = {"members.min_steps": 0, "members.stage_one_epochs": 2, "members.epochs": 1}


@pytest.mark.parametrize(
    ("name", "overrides", "copies", "killed", "remaining"),
    [
        ("xlmr", {"members.min_steps": 0, "members.epochs": 3}, 1, (2, 0), [(0, 3)]),
        ("xlmr", TWO_STAGES, 1, (1, 0), [(0, 2), (0, 3)]),
        ("xlmr", TWO_STAGES, 1, (2, 0), [(0, 3)]),
        ("small", {**TINY, "members.keep": "average"}, 2, (2, 1), [(1, 3)]),
    ],
    ids=["in stage two", "in stage one", "between the stages", "in an ensemble of averaged weights"],
)
@pytest.mark.end_to_end
def test_a_killed_run_resumes_and_ends_byte_for_byte_as_an_unbroken_one(
    name, overrides, copies, killed, remaining, tmp_path, train_set, dev_set, encoder
):
    recipe = csw_ner.load_recipe(name, overrides | ({"members.encoder": encoder} if name == "xlmr" else {}))
    recipe = recipe.model_copy(update={"members": recipe.members * copies})

    def train(out, on_epoch=None):
        return csw_ner.train(recipe, train_set[:40], dev_set[:10], out=tmp_path / out, on_epoch=on_epoch)

    train("unbroken")
    with pytest.raises(Killed):
        train("resumed", kill_after(*killed))
    epochs = []
    train("resumed", epochs.append)
    assert [(epoch.member, epoch.number) for epoch in epochs] == remaining
    assert (tmp_path / "resumed/manifest.json").read_bytes() == (tmp_path / "unbroken/manifest.json").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "unbroken"]


def test_other_weights_in_the_encoders_folder_make_another_job_and_another_teacher(
    plan_of, encoder, train_set, tmp_path
):
    shutil.copytree(encoder, tmp_path / "encoder")
    csw_ner.save_recipe(csw_ner.load_recipe("xlmr", {"members.encoder": tmp_path / "encoder"}), tmp_path / "xlmr.toml")

    def hashes():
        own = plan_of(tmp_path / "xlmr.toml", train_set).hashes["encoder of member 0"]
        return own, plan_of("small", train_set, None, {"teacher.model": tmp_path / "xlmr.toml"}).hashes["teacher"]

    before, file = hashes(), tmp_path / "encoder/model.safetensors"
    assert hashes() == before
    save_arrays(file, {name: array + 1 for name, array in load_arrays(file)[0].items()})
    assert set(hashes()).isdisjoint(before)


def test_a_wrong_encoder_is_refused_by_the_check(plan_of, train_set, tmp_path):
    with pytest.raises(InputError, match=r"lacks config\.json"):
        plan_of("xlmr", train_set, None, {"members.encoder": tmp_path})


def test_gradients_are_clipped_as_the_recipe_says(train_set):
    def movement(clip_norm):
        overrides = {**TINY, "members.epochs": 1, "members.clip_norm": clip_norm}
        return np.abs(
            csw_ner.train("small", train_set[:20], overrides=overrides)._model.members[0].arrays["dense_0/bias"]
        ).max()

    # Adam undoes any scale but one that is lost beside its epsilon.
    assert movement(1e-12) < movement(0) / 100


@pytest.mark.parametrize(("keep", "shares"), [("best", [0, 1, 0]), ("average", [0, 0.5, 0.5])])
def test_the_best_epoch_or_the_mean_of_the_later_ones_is_kept(train_set, dev_set, monkeypatch, keep, shares):
    scores, weights = iter([0.2, 0.9, 0.1]), []

    def scripted_f1(network, _dev, _features):
        weights.append(network.get_arrays()["dense_0/kernel"])
        return SimpleNamespace(f1=next(scores)), None

    monkeypatch.setattr("csw_ner.networks.fitting._score", scripted_f1)
    tagger = csw_ner.train("small", train_set[:40], dev_set, overrides={**TINY, "members.keep": keep})
    kept = tagger._model.members[0].arrays["dense_0/kernel"]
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
            r"(?s)csw-ner fetch eng-spa-vectors.*csw-ner fetch ark-pos.*resources\.pos=PATH",
        ),
    ],
)
def test_bad_input_is_refused_before_training(recipe, train, message):
    with pytest.raises(InputError, match=message):
        csw_ner.train(recipe, train)


def test_an_existing_model_is_refused_before_training(gated, gated_path, train_set):
    with pytest.raises(InputError, match="--force"):
        csw_ner.train("small", train_set, out=gated_path, on_epoch=kill_after(1))


def test_a_lower_case_corpus_gives_a_model_that_lowers_its_input(plan_of, train_set):
    lowered = [replace(sentence, tokens=[token.lower() for token in sentence.tokens]) for sentence in train_set]
    casings = [plan_of("small", corpus).casing for corpus in (train_set, lowered)]
    assert casings == ["keep", "lower"]


@pytest.mark.parametrize(
    ("mode", "expected"), [("auto", (2, 2)), ("always", (1, 1)), ("training", (1, 2)), ("never", (2, 2))]
)
def test_replacements_are_switched_as_in_table_1(mode, expected):

    inputs = Inputs([Sentence(["#uno", "#dos"], ["O", "B-X"])], Resources(csw_ner.Gazetteer()))
    featurizer = WordFeaturizer.fit(GatedConfig(normalize=mode), Labels(["X"]), inputs)
    assert (
        tuple(len(np.unique(featurizer.encode(inputs, labels).forms)) for labels in (Labels(["X"]), None)) == expected
    )


@pytest.mark.parametrize(("names", "replaced"), [(["#Lima"] * 2, False), (["#Lima"] + ["Lima"] * 200, True)])
def test_a_kind_of_token_is_replaced_only_if_names_next_to_never_hold_it(plan_of, names, replaced, encoder, caplog):
    train = [Sentence([name, name.replace("#", "@"), "7"], ["B-X", "I-X", "O"]) for name in names]
    inputs, labels = Inputs(train, Resources(csw_ner.Gazetteer())), Labels(["X"])
    texts = Inputs([Sentence(["#uno", "#dos", "1", "2"]), Sentence(["@uno"]), Sentence(["@dos"])], inputs.resources)
    forms = WordFeaturizer.fit(csw_ner.load_recipe("small").members[0], labels, inputs).encode(texts).forms
    assert (forms[0] == forms[1], forms[2] == forms[3]) == (replaced, True)
    windows = (
        MoeFeaturizer.fit(MoeConfig(encoder=str(encoder), placeholders=True), labels, inputs).encode(texts).windows
    )
    assert np.array_equal(windows[1].ids, windows[2].ids) == replaced

    warn_about(plan_of("small", train, None, {"members.normalize": "always"}))
    assert ("2 of the 2 training entities hold a hashtag" in caplog.text) != replaced


def test_a_damaged_checkpoint_is_not_resumed_from_and_a_second_run_is_refused_at_once(train_set, tmp_path, caplog):
    def train(on_epoch):
        return csw_ner.train("small", train_set[:20], overrides=TINY, out=tmp_path / "model", on_epoch=on_epoch)

    with pytest.raises(InputError, match="Another run is training"):
        train(lambda _epoch: train(kill_after(1)))
    (checkpoint,) = tmp_path.rglob("*.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-3000] + bytes(3000))
    epochs = []
    train(epochs.append)
    assert [epoch.number for epoch in epochs] == [1, 2, 3]
    assert "is damaged" in caplog.text
