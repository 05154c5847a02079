"""Tagging in ONNX Runtime."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import csw_ner
from csw_ner import Gazetteer, InputError
from csw_ner.model.model import Model
from csw_ner.networks.graph import Graph, Session
from csw_ner.networks.int8 import int8_product, quantized
from csw_ner.tagging.tagger import model_of

RELEASED = Path(__file__).parents[1] / "fixtures/format-1"


def run_script(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def exported(moe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    csw_ner.export(moe, folder / "float32")
    csw_ner.export(folder / "float32", folder / "int8", int8=True)
    return folder


def test_exporting_and_tagging_import_no_tensorflow_and_survive_a_fork(gated, gated_path, tmp_path):
    script = """
import multiprocessing, sys, csw_ner
csw_ner.configure(threads=2)
csw_ner.export(sys.argv[1], sys.argv[2], int8=True)
for path in sys.argv[2:]:
    tagger, texts = csw_ner.load(path), ["Vamos a Madrid con Shakira"] * 300
    here = tagger.tag(texts, explain=True)
    def in_child(_): return tagger.tag(texts, explain=True)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map(in_child, [0]) == [here], bool(here[0].entities))
print(sorted({"tensorflow", "keras", "scipy"} & set(sys.modules)))
"""
    lines = run_script(script, RELEASED / "moe", tmp_path / "moe", gated_path, RELEASED / "gated")
    assert lines == ["True True"] * 3 + ["[]"]


@pytest.mark.end_to_end
def test_in_tensorflow_loading_changes_no_setting_and_a_forked_child_is_refused():
    script = """
import multiprocessing, sys, csw_ner
tagger = csw_ner.load(sys.argv[1], precision="bfloat16")
tagger.tag(["a"])
from tensorflow.python.framework import config
print(config.is_op_determinism_enabled(), config.tensor_float_32_execution_enabled())
def inherited(texts): return tagger.tag(texts)
with multiprocessing.get_context("fork").Pool(1) as pool:
    for function in (inherited, tagger.tag):
        try:
            pool.apply_async(function, [["a"]]).get(30)
        except csw_ner.InputError as error:
            print("csw-ner export" in str(error))
"""
    assert run_script(script, RELEASED / "moe") == ["False True", "True", "True"]


def test_an_exported_transformer_keeps_its_tags_its_lists_and_its_explanations(moe, exported, dev_set):
    tagger, names = csw_ner.load(exported / "float32"), Gazetteer([("Zorvat Quix", "LOC")])
    assert tagger.predict(dev_set) == moe.predict(dev_set)
    ours, keras = (t.with_gazetteer(names).tag(["vamos a zorvat quix hoy"], explain=True)[0] for t in (tagger, moe))
    assert [entity.text for entity in ours.entities] == ["zorvat quix"]
    assert [word.matches for word in ours.words] == [word.matches for word in keras.words]
    assert [word.gate for word in ours.words] == pytest.approx([word.gate for word in keras.words], abs=2e-4)


@pytest.mark.parametrize("name", ["gated", "float32", "int8"])
def test_the_saved_graph_is_ordinary_onnx_and_runs_without_the_package(gated, gated_path, exported, dev_set, name):
    folder = gated_path if name == "gated" else exported / name
    model = Model.load(folder)
    batch = model.members[0].featurizer.encode(model.prepare(dev_set)).batch(np.arange(8))
    onnx.checker.check_model(folder / "member-0/graph.onnx")
    session = onnxruntime.InferenceSession(folder / "member-0/graph.onnx")
    (emissions,) = session.run(["emissions"], {given.name: batch[given.name] for given in session.get_inputs()})
    np.testing.assert_allclose(emissions, model.members[0].run(batch, ["emissions"])["emissions"], atol=1e-5)


def test_int8_is_smaller_and_nearly_the_same_and_only_tags(moe, exported, dev_set):
    tags = [[t for s in tagger.predict(dev_set) for t in s.tags] for tagger in (moe, csw_ner.load(exported / "int8"))]
    assert np.mean(np.equal(*tags)) > 0.98
    small, large = ((exported / name / "member-0/weights.safetensors").stat().st_size for name in ("int8", "float32"))
    assert small < 0.7 * large
    with pytest.raises(InputError, match="int8 model can only tag"):
        Model.load(exported / "int8").members[0].in_keras()


def test_one_huge_row_does_not_blur_the_others_and_extreme_values_do_not_overflow():
    rng = np.random.default_rng(0)
    kernel, rows = rng.choice([-1, 1], (64, 8)).astype(np.float32), rng.normal(size=(4, 64)).astype(np.float32)
    rows[0] = 1000 * kernel[:, 0]
    exact = Graph({"layer_0/inner/kernel": kernel}, {})
    exact.large_kernels.append("layer_0/inner/kernel")
    graph = Graph(quantized(exact, {}), {"rows": rows})
    weights = graph.weight("layer_0/inner/kernel", 64, 8), graph.weight("layer_0/inner/kernel_scale", 1, 8).reshape(-1)
    graph.finish({"product": int8_product(graph.input("rows"), *weights)})
    np.testing.assert_allclose(Session(graph).run({"rows": rows}, None)["product"], rows @ kernel, atol=0.2, rtol=1e-4)


def test_one_huge_channel_does_not_blur_the_others(moe, dev_set):
    model = model_of(moe)
    member = model.members[0].in_onnx()
    arrays, batch = dict(member.arrays), member.featurizer.encode(model.prepare(dev_set)).batch(np.arange(20))
    # As in XLM-R, the first layer reads one channel that is far larger than the rest, through small weights.
    louder = np.array([300] + [1] * 31, np.float32)
    arrays["embeddings/norm/gamma"] = arrays["embeddings/norm/gamma"] * louder
    for name in ("query", "key", "value"):
        arrays[f"layer_0/{name}/kernel"] = arrays[f"layer_0/{name}/kernel"] / louder[:, None]
    exact = replace(member, arrays=arrays)

    def error(graph):
        unsmoothed = {
            f"layer_{n}/{name}/input_scale": np.ones(32, np.float32) for n in (0, 1) for name in ("query", "inner")
        }
        rounded = replace(member, arrays=unsmoothed | quantized(graph, batch))
        return np.abs(rounded.run(batch, None)["encoded"] - exact.run(batch, None)["encoded"]).mean()

    unaware = exact.graph()
    unaware.uneven_inputs.clear()
    assert error(exact.graph()) < error(unaware) / 2


def test_the_command_reports_the_change_in_f1(command, moe, moe_path, gated, gated_path, sample, tmp_path):
    done = command("export", moe_path, "--out", tmp_path / "model", "--int8", "--dev", sample / "dev.conll")
    before, after = (100 * t.evaluate(sample / "dev.conll").f1 for t in (moe, csw_ner.load(tmp_path / "model")))
    assert f"from {before:.2f} to {after:.2f}" in done.stdout
    assert "for transformers" in command("export", gated_path, "--out", tmp_path / "other", "--int8", status=2).stderr
    assert json.loads((tmp_path / "model/manifest.json").read_text())["runtimes"] == ["onnx"]


def test_sizes_that_the_weights_do_not_have_are_refused_on_loading(tmp_path):
    model = Model.load(RELEASED / "moe")
    huge = csw_ner.load_recipe(model.recipe, {"members.gazetteer_dim": 10**9})
    replace(model, recipe=huge).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"projection/kernel has the shape"):
        csw_ner.load(tmp_path / "model")


def test_a_saved_transformer_tags_with_no_tensorflow_and_no_export(moe, moe_path):
    script = f"""
import sys, csw_ner
csw_ner.configure(device="cpu")
tagger = csw_ner.load({str(moe_path)!r}, precision="auto")
print(tagger.tag(["vamos a Madrid el lunes"])[0].tags, "tensorflow" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == f"{moe.tag(['vamos a Madrid el lunes'])[0].tags} False\n", done.stderr
