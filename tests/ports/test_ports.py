import subprocess
import sys

import numpy as np
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.model.model import Model
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.twins import differentiate_twin, run_twin
from csw_ner.ports import compare_ports, dump_stages, export_weights, import_weights
from csw_ner.ports.gaps import Gaps
from csw_ner.ports.sides import Sides
from csw_ner.resources.collection import Resources


@pytest.fixture(params=["gated", "moe"])
def path(request):
    request.getfixturevalue(request.param)
    return request.getfixturevalue(f"{request.param}_path")


@pytest.mark.parametrize(("port", "stages"), [("torch", 8), ("onnx", 5)])
def test_every_stage_and_tag_agrees(path, dev_set, port, stages):
    found = compare_ports(path, [*dev_set, csw_ner.Sentence(["largo"] * 60, ["O"] * 60)], against=port)
    assert len(found.max_abs_diff) >= stages
    assert max(found.max_abs_diff.values()) < 1e-4
    assert (found.first_departure, found.tag_agreement) == (None, 1)
    assert found.f1["keras"] == found.f1[port] > 0


@pytest.mark.parametrize(
    "config",
    [
        GatedConfig(word_dim=4, gate="bilstm", kernel_size=5),
        GatedConfig(word_dim=4, gate="none", kernel_size=1),
        GatedConfig(word_dim=4, kernel_size=4, pooling="max"),
        GatedConfig(word_dim=4, fine_gate=True, shapes=True, context_layers=5),
        MoeConfig(fusion="concatenate"),
        MoeConfig(fusion="none"),
    ],
    ids=["gate-bilstm", "no-gate", "even-kernel", "context", "concatenate", "no-gazetteer"],
)
def test_the_other_variants_and_a_bert_body_agree(config, make_encoder, dev_set, untrained):
    if config.network == "moe":
        config = config.model_copy(update={"encoder": str(make_encoder("bert"))})
    inputs = Inputs(dev_set, Resources(Gazetteer([("el", "A")])))
    member = untrained(config, ["A"], inputs)
    batch = member.featurizer.encode(inputs).batch(np.arange(5))
    sides = Sides(member, "")
    ours, twins, graphs = member.network(batch), run_twin(sides.twin, batch), member.in_onnx().run(batch, None)
    for name, exact in run_twin(sides.exact_twin, batch).items():
        np.testing.assert_allclose(sides.exact_stages(batch)[name], exact, atol=1e-7, rtol=0, err_msg=name)
    assert list(ours) == list(twins)
    assert list(ours)[-len(graphs) :] == list(graphs)
    for name, theirs in [*twins.items(), *graphs.items()]:
        np.testing.assert_allclose(ours[name], theirs, atol=1e-4, err_msg=name)


def test_published_weights_are_read_as_transformers_reads_them(encoder, dev_set, untrained):
    import transformers

    inputs = Inputs(dev_set, Resources(Gazetteer()))
    member = untrained(MoeConfig(encoder=str(encoder), standardize=False), ["A"], inputs)
    ours = Sides(member, "").twin.encoder.state_dict()
    theirs = transformers.AutoModel.from_pretrained(encoder, add_pooling_layer=False).state_dict()
    assert ours.keys() == theirs.keys()
    assert all(ours[name].equal(theirs[name]) for name in ours)


def test_rounding_is_excused_by_float64_and_a_wrong_port_is_not():
    exact, rounded = {"x": np.zeros(3)}, {"x": np.full(3, 1e-3)}

    def departures(theirs, their_exact, tolerance=None):
        gaps = Gaps(tolerance)
        gaps.add(exact, theirs, lambda: (exact, their_exact))
        return gaps.departures

    assert departures(rounded, their_exact=exact) == []
    assert departures(rounded, their_exact=rounded) == ["x"]
    assert departures(rounded, their_exact=exact, tolerance=1e-4) == ["x"]
    assert departures({"x": np.full(3, np.nan)}, their_exact=exact) == ["x"]


def test_a_round_trip_is_exact(path, tmp_path):
    export_weights(path, tmp_path / "torch.safetensors")
    import_weights(path, tmp_path / "torch.safetensors", tmp_path / "back")
    before, after = (load_arrays(model / "member-0/weights.safetensors")[0] for model in (path, tmp_path / "back"))
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)


def test_weights_changed_in_torch_arrive_and_strays_are_refused(moe, moe_path, tmp_path):
    export_weights(moe_path, tmp_path / "weights")
    weights, _ = load_arrays(tmp_path / "weights")
    second_bias = "gazetteer_encoder.bilstm.bias_hh_l0_reverse"
    save_arrays(tmp_path / "weights", {**weights, second_bias: weights[second_bias] + 1})
    import_weights(moe_path, tmp_path / "weights", tmp_path / "changed")
    before, after = (load_arrays(m / "member-0/weights.safetensors")[0] for m in (moe_path, tmp_path / "changed"))
    (changed,) = (name for name in before if not np.array_equal(before[name], after[name]))
    assert changed == "gazetteer_encoder/bilstm/backward_lstm/lstm_cell/bias"
    np.testing.assert_array_equal(after[changed], before[changed] + 1)

    save_arrays(tmp_path / "weights", {**weights, "pooler.weight": np.zeros(1)})
    with pytest.raises(InputError, match=r"unmapped: pooler.weight"):
        import_weights(moe_path, tmp_path / "weights", tmp_path / "other")


def test_a_port_of_ones_own_is_held_against_a_dump(moe, moe_path, dev_set, tmp_path):
    file = tmp_path / "stages"
    dump_stages(moe_path, dev_set, file)
    stages, _ = load_arrays(file)
    assert len(stages["emissions"]) == len(stages["input.first_subwords"]) == sum(map(len, dev_set))
    save_arrays(
        file, {"layer_0": stages["layer_0"], "gate": stages["gate"] * np.nan, "emissions": -stages["emissions"]}
    )
    found = compare_ports(moe_path, dev_set, activations=file)
    assert (found.max_abs_diff["layer_0"], found.first_departure) == (0, "gate")
    assert found.tag_agreement < 0.5


@pytest.mark.end_to_end
def test_gradients_of_ones_own_port_are_held_against_a_dump(moe, moe_path, dev_set, tmp_path):
    dump_stages(moe_path, dev_set[:5], file := tmp_path / "stages", gradients=True)
    arrays, _ = load_arrays(file)
    model = Model.load(moe_path)
    batch = {name.removeprefix("input."): array for name, array in arrays.items() if name.startswith("input.")}
    _, loss, gradients = differentiate_twin(Sides(model.members[0], "").twin, batch)
    mine = {"loss": loss, **{f"gradient.{name}": array for name, array in gradients.items()}}

    save_arrays(file, mine)
    found = compare_ports(moe_path, dev_set[:5], activations=file)
    assert (found.first_departure, found.max_abs_diff.keys()) == (None, mine.keys())
    save_arrays(file, {**mine, "gradient.emission.weight": 1.01 * gradients["emission.weight"]})
    assert compare_ports(moe_path, dev_set[:5], activations=file).first_departure == "gradient.emission.weight"


@pytest.mark.end_to_end
def test_without_torch_ports_says_how_to_get_it_and_the_rest_works(encoder, sample, moe, moe_path):
    script = f"""
import sys
class NoTorch:
    def find_spec(name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
import csw_ner
from csw_ner.cli import main
changes = {{"members.encoder": {str(encoder)!r}, "members.stage_one_epochs": 0, "members.epochs": 1}}
print(len(csw_ner.train("xlmr", {str(sample / "dev.conll")!r}, overrides=changes).tag(["a b"])[0].tags))
sys.argv = ["csw-ner", "ports", "compare", {str(moe_path)!r}, {str(sample / "dev.conll")!r}]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "2\n"), done.stderr
    assert done.stderr == 'Error: The PyTorch twin needs the torch extra. In the checkout: pip install ".[torch]"\n'


def test_a_stage_that_departs_exits_with_1(cli, moe, moe_path, dev_set, tmp_path):
    csw_ner.write_corpus(corpus := tmp_path / "few.conll", dev_set[:3])
    cli("ports", "dump", moe_path, corpus, "--out", dump := tmp_path / "dump.safetensors")
    assert cli("ports", "compare", moe_path, corpus, "--activations", dump)[1] == 0
    save_arrays(tmp_path / "wrong.safetensors", {"emissions": load_arrays(dump)[0]["emissions"] * 2})
    assert cli("ports", "compare", moe_path, corpus, "--activations", tmp_path / "wrong.safetensors")[1] == 1
