"""The manual's own network, as a user's script that has no importable name."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import csw_ner
from csw_ner.networks import kinds
from csw_ner.networks.own import WordNetwork, register_network
from csw_ner.networks.words import WordConfig

EXAMPLE = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/keras.md").read_text(), re.DOTALL)[-1]
CLASSES = EXAMPLE.partition("\nrecipe =")[0]


@pytest.fixture
def registered():
    exec(CLASSES, {})
    yield
    del kinds.NETWORKS["bigru"]


@pytest.mark.end_to_end
def test_the_script_searches_in_other_processes_and_its_model_needs_its_classes(sample, tmp_path, command):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)

    def run(code):
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    f1 = run(EXAMPLE)
    trials = map(json.loads, (tmp_path / "bigru-search/trials.jsonl").read_text().splitlines())
    assert [trial["dev_f1"] > 0.05 for trial in trials] == [True, True]
    assert run(CLASSES + EXAMPLE.splitlines()[-1]) == f1
    assert "import the file that registers it" in command("tag", tmp_path / "bigru-model", status=2).stderr


@pytest.mark.end_to_end
def test_it_learns_is_saved_ignores_its_batch_and_gains_types(registered, train_set, tmp_path):
    recipe = csw_ner.Recipe(members=[{"network": "bigru", "learning_rate": 0.03, "epochs": 12}])
    without_places = csw_ner.relabel(train_set, {"LOC": "O"})
    trained = csw_ner.train(recipe, without_places, out=tmp_path / "model")
    assert trained.evaluate(without_places).f1 > 0.35
    loaded = csw_ner.load(tmp_path / "model")  # whose layers Keras has numbered otherwise
    assert loaded.predict(train_set) == trained.predict(train_set)
    assert [loaded.predict([sentence])[0] for sentence in train_set[:20]] == trained.predict(train_set[:20])
    tuned = csw_ner.train(loaded, train_set, overrides={"members.epochs": 1, "members.learning_rate": 1e-9})
    assert "B-LOC" in tuned.labels
    assert tuned.evaluate(without_places).f1 > 0.35


def test_it_needs_a_name_of_its_own():
    class Taken(WordConfig):
        network: str = "gated"

    with pytest.raises(csw_ner.InputError, match="with a name"):
        register_network(WordConfig)
    with pytest.raises(csw_ner.InputError, match="another name"):
        register_network(Taken)(WordNetwork)
