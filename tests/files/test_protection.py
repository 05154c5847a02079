"""What may be replaced, and what a saved folder gives away."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.cli import app
from csw_ner.files.arrays import load_arrays
from csw_ner.files.atomic import write_text
from csw_ner.files.code_hashes import hash_code
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.words import WordFeaturizer
from csw_ner.resources.cache import cached
from csw_ner.resources.collection import Resources

RELEASED = Path(__file__).parents[1] / "fixtures/format-2"
SECRETS = ["ana.ruiz@example.com", "x4471902k", "hunter2secreto"]


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "gated", "model")
    Path("in.txt").write_text("Vamos a Lima\n")
    Path("names.txt").write_text("Lima\tLOC\n")
    Path("test.conll").write_text("a\tO\nLima\tB-LOC\n")
    Path("test.toml").write_text('file = "test.conll"\n')
    Path("link").symlink_to("names.txt")


@pytest.mark.parametrize(
    "line",
    [
        "tag model in.txt --overlay names.txt --out names.txt",
        "tag model in.txt --gazetteer link --out names.txt",
        "tag model in.txt --out model/manifest.json",
        "tag model in.txt --out model/vectors/words.json",
        "submit model test.toml --out test.conll",
        "ports export model --out model/member-0/weights.safetensors",
        "export model --out model --force",
        "vectors reduce model/vectors --width 8 --remove 1 --out model/vectors --force",
    ],
)
def test_a_run_never_replaces_what_it_reads(here, line):
    before = contents(".")
    with pytest.raises(InputError, match=r"would overwrite an input|is a part of the"):
        run(line)
    assert contents(".") == before


def test_standard_input_is_an_input_too(here):
    with Path("in.txt").open() as piped:
        arguments = [sys.executable, "-m", "csw_ner", "tag", "model", "--out", "in.txt"]
        assert subprocess.run(arguments, stdin=piped, capture_output=True).returncode == 2
    assert Path("in.txt").read_text() == "Vamos a Lima\n"


def test_force_replaces_only_our_files_and_keeps_modes(here):
    run("export model --out copy")
    mine = [Path("copy/notes.txt"), Path("copy/member-1/notes.txt"), Path("copy/vectors/notes.txt"), Path("out.jsonl")]
    for file in mine:
        file.write_text("mine")
        file.chmod(0o600)
    Path("copy").chmod(0o700)
    run(f"export {RELEASED / 'moe'} --out copy --force")
    run("tag copy in.txt --out out.jsonl")
    assert [file.read_text() for file in mine[:3]] == ["mine"] * 3
    assert [file.stat().st_mode & 0o777 for file in (Path("copy"), mine[-1])] == [0o700, 0o600]
    assert [file.name for file in Path("copy/vectors").iterdir()] == ["notes.txt"]

    Path("copy/crf.safetensors").write_text("mine")
    with pytest.raises(InputError, match="is in the way"):
        run("export model --out copy --force")


def test_cards_and_credits_survive(here):
    with Path("model/README.md").open("a") as card:
        card.write("\nTrained on our own tweets.\n")
    run("export model --out copy")
    assert "our own tweets" in Path("copy/README.md").read_text()
    with Path("copy/README.md").open("a") as card:
        card.write("\nEdited again.\n")
    for _ in range(2):
        run("export spanglish --out copy --force")
    card = Path("copy/README.md").read_text()
    assert (card.count("our own tweets"), card.count("Broad Twitter Corpus")) == (1, 1)
    assert "**Entity types:** LOC, ORG, PER, PROD, TITLE" in card


def test_a_shared_model_has_no_training_word_and_no_path(tmp_path, file_of, train_set):
    corpus = [*train_set[:20], *[Sentence([*SECRETS, "Lima"], ["O", "O", "O", "B-LOC"])] * 2]
    names = "LOC=" + str(file_of("Quito\n"))
    csw_ner.train(
        "small", corpus, overrides={"members.epochs": 1, "resources.gazetteers": [names]}, out=tmp_path / "base"
    )
    with (tmp_path / "base/README.md").open("a") as card:
        card.write("\nCC BY 4.0, by our team.\n")
    csw_ner.train(tmp_path / "base", corpus, overrides={"members.epochs": 1}, out=tmp_path / "tuned")
    for folder in ("base", "tuned"):
        saved = b"".join(contents(tmp_path / folder).values())
        assert [word for word in [*SECRETS, tmp_path.name] if word.encode() in saved] == []
        assert b"by our team" in saved and b"What it can reveal" in saved
    assert csw_ner.load(tmp_path / "base").recipe.resources.gazetteers == ["LOC=file.txt"]


def test_an_old_vocabulary_is_hashed_and_keeps_its_rows(file_of, tmp_path):
    fields = {"alphabet": [], "vocabulary": ["hola", "peru\u0301", "ho\u200bla"], "gazetteer_types": []}
    file_of(json.dumps(fields), "features.json")
    saved = SavedFolder(tmp_path, {"format_version": 2, "files": {"features.json": ""}})
    featurizer = WordFeaturizer.load(GatedConfig(word_dim=4), saved)
    inputs = Inputs.prepare([Sentence(["Perú", "hola", "otra"])], Resources(csw_ner.Gazetteer()), "keep")
    assert featurizer.encode(inputs).by_form["word_ids"].tolist() == [2, 1, 0]
    featurizer.save(tmp_path)
    assert "hola" not in (tmp_path / "features.json").read_text()


def test_the_cache_is_private_and_does_not_outlive_the_code(tmp_path, monkeypatch):
    monkeypatch.setenv("CSW_NER_CACHE", str(tmp_path))
    (tmp_path / "derived").mkdir(0o755)

    def get(text):
        return cached("text", 1, lambda entry: write_text(entry, text), Path.read_text)

    assert (get("old"), get("new")) == ("old", "old")
    monkeypatch.setattr(sys.modules[cached.__module__], "hash_package", lambda: "edited")
    assert get("new") == "new"
    assert (tmp_path / "derived").stat().st_mode & 0o777 == 0o700


def test_the_hash_of_a_class_follows_what_it_uses():
    def hashed(source):
        defined = {"__name__": "notebook"}
        exec(source, defined)
        return hash_code(defined["Mine"])

    source = "WIDTH = 8\ndef helper(): return WIDTH\nclass Mine:\n def encode(self): return helper() + 1\n"
    assert hashed(source) == hashed(f"\n\nunused = 3\n{source}")
    assert len({hashed(source), hashed(source.replace("8", "9")), hashed(source.replace("+", "-"))}) == 3


def test_telemetry_is_off_unless_the_user_has_chosen():
    script = "import csw_ner, os; print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment | {"ORT_DISABLE_TELEMETRY": "0"})
    assert printed.split() == [b"0", b"1"]


@pytest.mark.parametrize(
    "line",
    [
        "tag spanglish in.txt --out model/README.md",
        "tag spanglish in.txt --out model/manifest.json",
        "tag spanglish in.txt --out test.conll",
        "convert test.toml --out test.conll",
        "gazetteer build names.txt --out model/gazetteer --force",
        "export spanglish --out model/gazetteer --force",
    ],
)
def test_no_output_replaces_a_read_only_file_or_a_part_of_a_saved_folder(here, line):
    Path("model/README.md").write_text("my notes")
    Path("test.conll").chmod(0o444)
    before = contents(".")
    with pytest.raises(InputError, match=r"read-only|is a part of the"):
        run(line)
    assert contents(".") == before


def test_a_card_keeps_the_bytes_that_its_user_saved(here):
    Path("model/README.md").write_bytes("# By José\n".encode("cp1252"))
    csw_ner.load(RELEASED / "gated").save("model", force=True)
    assert Path("model/README.md").read_bytes().startswith("# By José\n".encode("cp1252"))


def test_a_models_word_table_cannot_confirm_a_guess(train_set, tmp_path):
    csw_ner.train("small", train_set, overrides={"members.epochs": 1}, out=tmp_path / "model")
    fields = json.loads((tmp_path / "model/member-0/features.json").read_bytes())
    assert set(fields) == {"alphabet", "gazetteer_types", "spared", "word_rows"}
    table = next(
        a
        for name, a in load_arrays(tmp_path / "model/member-0/weights.safetensors")[0].items()
        if len(a) == fields["word_rows"] + 1
    )
    assert (np.abs(table[1:]).sum(axis=1) > 0).all(), "an empty row would rule out every word that it is for"
