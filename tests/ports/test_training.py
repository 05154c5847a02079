"""The twins train as Keras does, and a twin that does not is told where it parts."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import csw_ner
from csw_ner.model.model import Model
from csw_ner.networks import twins as optimizers
from csw_ner.networks.fitting import start_network
from csw_ner.networks.gated import twin as gated_twin
from csw_ner.networks.moe.twin import MoeTwin
from csw_ner.ports import compare_ports
from csw_ner.ports.report import format_ports, ports_page
from csw_ner.training.line import member_task, training_set_of
from csw_ner.workers import Workers

pytestmark = pytest.mark.end_to_end


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))


@pytest.fixture(scope="module")
def small(train_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("small") / "model"
    csw_ner.train("small", train_set, overrides={"members.epochs": 1, "members.context_layers": 1}, out=out)
    return out


def test_nadam_and_rmsprop_train_alike(gated, gated_path, dev_set):
    found = compare_ports(gated_path, dev_set, steps=4)
    assert found.training.first_departure is None
    assert found.training.loss_gap < 1e-3
    assert max(found.training.gradient_gap.values()) < 1e-3
    assert list(found.training.losses) == ["0.keras", "0.torch", "1.keras", "1.torch"]
    assert "1.bilstm.weight_hh_l0" in found.training.gradient_gap
    assert "updates agree" in format_ports(found)
    assert "Seconds a training step" in ports_page(found)


def test_a_transformer_trains_alike_on_partial_labels(moe, moe_path, dev_set):
    found = compare_ports(moe_path, csw_ner.relabel(dev_set[:8], {"PER": "PER|LOC"}), steps=2).training
    assert found.first_departure is None
    assert found.loss_gap < 1e-3


def ignore_the_mask(monkeypatch):
    def unmasked(words, real, reach):
        return windows(words, torch.ones(1, len(words), dtype=torch.bool), reach)

    windows = gated_twin._windows
    monkeypatch.setattr(gated_twin, "_windows", unmasked)


def sum_the_loss(monkeypatch):
    mean = gated_twin.GatedTwin.loss
    monkeypatch.setattr(gated_twin.GatedTwin, "loss", lambda twin, batch, stages: 3 * mean(twin, batch, stages))


def detach_the_spelling(monkeypatch):
    forward = gated_twin.CharCNN.forward
    monkeypatch.setattr(gated_twin.CharCNN, "forward", lambda *both: (x := forward(*both)).detach() + 0 * x)


def use_torchs_epsilon(monkeypatch):
    monkeypatch.setitem(optimizers.OPTIMIZERS, "adam", lambda weights: torch.optim.Adam(weights, eps=1e-7))


@pytest.mark.parametrize(
    ("spoil", "kind", "name", "cause"),
    [
        (lambda _: None, None, None, None),
        (ignore_the_mask, "stage", "bilstm", "mask"),
        (sum_the_loss, "loss", "loss", "3 times"),
        (detach_the_spelling, "gradient", "char_cnn", "detach"),
        (use_torchs_epsilon, "update", "", "epsilon"),
    ],
)
def test_a_wrong_twin_is_told_the_cause(small, dev_set, monkeypatch, spoil, kind, name, cause):
    spoil(monkeypatch)
    departure = compare_ports(small, dev_set, steps=2).training.first_departure
    if kind is None:
        assert departure is None
    else:
        assert (departure.step, departure.kind) == (1, kind)
        assert departure.name.startswith(name)
        assert cause in departure.cause


def test_a_wrong_layer_norm_epsilon_is_reported_at_its_stage(moe, moe_path, dev_set, monkeypatch):
    def spoiled(twin, *arguments):
        make(twin, *arguments)
        twin.encoder.encoder.layer[1].output.LayerNorm.eps = 1e-3

    make = MoeTwin.__init__
    monkeypatch.setattr(MoeTwin, "__init__", spoiled)
    assert compare_ports(moe_path, dev_set).first_departure == "layer_1"


def test_steps_need_labels(small, dev_set):
    with pytest.raises(csw_ner.InputError, match="labelled"):
        compare_ports(small, [replace(sentence, tags=None) for sentence in dev_set], steps=1)


def test_without_dropout_both_frameworks_reach_the_same_model(train_set):
    keys = {f"members.{name}_dropout": 0 for name in ("embedding", "recurrent", "output", "context")}
    keys |= {"members.epochs": 2}
    keras, twin = (
        csw_ner.train("small", train_set[:60], overrides=keys | {"members.framework": name})
        for name in ("keras", "torch")
    )
    losses = ([epoch["loss"] for epoch in side.record["history"][0]] for side in (keras, twin))
    np.testing.assert_allclose(*losses, rtol=1e-3)
    assert not np.array_equal(*(side._model.members[0].arrays["dense_0/kernel"] for side in (keras, twin)))


def test_recurrent_dropout_keeps_one_mask_for_all_steps():
    lstm = gated_twin.TrigramBiLSTM(4, csw_ner.load_recipe("small", {"members.recurrent_dropout": 0.5}).members[0])
    trigrams = torch.randn(3, 1, 4)
    np.testing.assert_allclose(
        lstm.eval().last_states(trigrams).detach(), lstm(trigrams)[1][0].reshape(1, -1).detach(), atol=1e-6
    )
    lstm.train().last_states(trigrams).sum().backward()
    assert 0 < (lstm.weight_hh_l0.grad == 0).all(0).sum() < lstm.hidden_size


@pytest.mark.parametrize("network", ["gated", "moe"])
def test_a_twin_resumes_exactly_and_saves_an_ordinary_model(network, encoder, train_set, tmp_path):
    recipe, keys = "small", {"members.optimizer": "nadam"}
    if network == "moe":
        recipe, keys = (
            "gazetteer-moe",
            {"members.encoder": encoder, "members.stage_one_epochs": 1, "members.min_steps": 0},
        )
    given = {
        "overrides": keys | {"members.framework": "torch", "members.epochs": 2},
        "gazetteer": csw_ner.Gazetteer([("el", "LOC")]),
    }

    def stop(epoch):
        if epoch.number == (2 if network == "moe" else 1):
            raise KeyboardInterrupt

    unbroken = csw_ner.train(recipe, train_set[:40], **given)
    with pytest.raises(KeyboardInterrupt):
        csw_ner.train(recipe, train_set[:40], out=tmp_path / "model", on_epoch=stop, **given)
    csw_ner.train(recipe, train_set[:40], out=tmp_path / "model", **given)
    resumed = Model.load(tmp_path / "model").members[0].arrays
    assert all(np.array_equal(array, resumed[name]) for name, array in unbroken._model.members[0].arrays.items())


def test_a_twin_trains_and_tags_with_no_tensorflow(encoder, sample, tmp_path):
    script = f"""
import sys
import csw_ner
dev, keys = {str(sample / "dev.conll")!r}, {{"members.framework": "torch", "members.epochs": 1, "members.min_steps": 0}}
csw_ner.configure(threads=1)
csw_ner.train("small", dev, dev, overrides=keys).tag(["a b"])
csw_ner.train("gazetteer-moe", dev, dev, overrides=keys | {{"members.encoder": {str(encoder)!r}}}, out="model")
csw_ner.train("model", dev, overrides=keys).tag(["a b"])
print(sorted({{"keras", "tensorflow"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize("recipe", ["small", "gazetteer-moe"])
def test_both_frameworks_start_from_the_same_weights(recipe, encoder, train_set, plan_of):
    plan = plan_of(recipe, train_set[:30], keys={} if recipe == "small" else {"members.encoder": encoder})
    task = member_task(plan, training_set_of(plan), 0)
    ours, twins = (
        start_network(replace(task, config=task.config.model_copy(update={"framework": name}))).network.get_arrays()
        for name in ("keras", "torch")
    )
    assert ours.keys() == twins.keys()
    for name, array in ours.items():
        np.testing.assert_allclose(twins[name], array, atol=1e-5, err_msg=name)
