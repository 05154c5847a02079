"""Every command and Python example in the manual runs, on the sample and with tiny stand-ins for the downloads."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import transformers
from typer.testing import CliRunner

import csw_ner
from csw_ner.cli import app
from csw_ner.model import recipe as loading
from csw_ner.workers import Workers

pytestmark = pytest.mark.end_to_end
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "embeddings/README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r'^    (?:echo "(.*)" \| )?csw-ner (.*?)(?: > (\S+))?(?: +#.*)?$', re.MULTILINE)
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
SMALLER = {
    "--trials 30 --jobs 2": "--trials 1",
    "--minutes 10": "--trials 1",
    "trials=30": "trials=3",
    "--seeds 2": "--seeds 2 --set members.epochs=1",
    "--width 300": "--width 10",
    "hf:dslim/bert-base-NER": "classifier",
}


@pytest.fixture
def users_folder(tmp_path, monkeypatch, sample, train_set, tiny_paper, maskable):
    """The files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample, ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/fixtures/format-1/moe", "model")
    shutil.copy("dev.conll", "sample.conll")
    for resource in ("vectors", "pos"):  # where `reproduce` looks for them
        shutil.copytree(getattr(tiny_paper.resources, resource), f"copies/{resource}")
    texts = [" ".join(sentence.tokens) for sentence in train_set]
    words = sorted({word for text in texts for word in text.split()})[-200:]
    table = "".join(f"{w} {' '.join(str(hash((n, i, n * i)) % 97) for i in range(16))}\n" for n, w in enumerate(words))
    types = ("PER", "LOC", "GRP", "CORP", "PROD", "CW")
    files = {
        "tweets.txt": "\n".join(texts),
        "tweets.csv": "id,tweet\n1,Vamos a Madrid\n",
        "log.tsv": "query\n" + "\n".join(texts[:40]),
        "names.tsv": "".join(f"{kind} {code}\t{kind}\t{code}\n" for kind in types for code in ("en", "ru")),
        "new-names.tsv": "zorvat quix\tLOC\n",
        "english.bin": table,
        "es-en.txt": "".join(f"{word} {word}\n" for word in words),
        **dict.fromkeys(["spanish.vec", "hindi.vec", "english.vec"], re.sub(r"( \d+){6}\n", "\n", table)),
    }
    for name, content in files.items():
        Path(name).write_text(content, encoding="utf-8")
    csw_ner.write_corpus("corpus.jsonl", train_set, "jsonl")
    with_ids = [
        csw_ner.Sentence(s.tokens, languages=s.languages)
        for s in csw_ner.load("spanglish").predict(train_set, languages=True)
    ]
    csw_ner.write_corpus("ids.conll", with_ids[50:])
    csw_ner.write_corpus("ids-test.conll", with_ids[:50])
    claim = {"mainsnak": {"datavalue": {"value": {"id": "Q5"}}}}
    person = {"id": "Q1", "labels": {"es": {"value": "Ana"}}, "claims": {"P31": [claim]}}
    Path("latest-all.json.gz").write_bytes(gzip.compress(f"[\n{json.dumps(person)}\n]\n".encode()))

    tiny = {"members.encoder": maskable, "members.stage_one_epochs": 0}
    recipes = {name: csw_ner.load_recipe(name, tiny) for name in ("xlmr", "gazetteer-moe", "multilingual")}
    csw_ner.save_recipe(csw_ner.load_recipe("crf"), "recipes/crf.toml")
    recipes |= {
        "small": "small",
        "light": "light",
        "calcs2018": tiny_paper.model_copy(update={"members": tiny_paper.members[:1]}),
    }
    stand_ins = {f"resources.{key}": value for key, value in tiny_paper.resources}
    recipes["best"] = csw_ner.load_recipe("best", {**tiny, **stand_ins, "members.frozen_layers": 1})
    recipes["fast"] = csw_ner.load_recipe("fast", stand_ins)
    for name, recipe in recipes.items():
        csw_ner.save_recipe(
            csw_ner.load_recipe(recipe, {"members.epochs": 1, "members.min_steps": 0}), f"recipes/{name}.toml"
        )
    shutil.copytree(maskable, "classifier")
    classifier = transformers.AutoModelForTokenClassification.from_pretrained(
        maskable, id2label={0: "O", 1: "B-X", 2: "I-X"}
    )
    classifier.save_pretrained("classifier")
    monkeypatch.setattr(loading, "_FOLDER", tmp_path / "recipes")
    # All runs in this process, where TensorFlow has started. Other tests cover fetching, the demo and workers.
    for name in (
        "csw_ner.configure",
        "csw_ner.fetch",
        "csw_ner.submissions.reproducing.configure",
    ):
        monkeypatch.setattr(name, lambda *_arguments, **_options: None)
    monkeypatch.setattr(Workers, "run", lambda self, task, _setup: task(self.shared))


def smaller(text):
    for large, small in SMALLER.items():
        text = text.replace(large, small)
    return text


@pytest.mark.parametrize("page", [p for p in PAGES if COMMAND.search(p.read_text())], ids=lambda page: page.name)
def test_its_commands_run(page, users_folder):
    for piped, line, saved_as in COMMAND.findall(page.read_text()):
        arguments = shlex.split(smaller(line))
        if arguments[0] == "train":
            shutil.rmtree(arguments[arguments.index("--out") + 1], ignore_errors=True)
        if "yours.safetensors" in arguments:
            shutil.copy("ours.safetensors", "yours.safetensors")
        if piped:
            Path("piped").write_text(piped, encoding="utf-8")
            arguments.insert(2, "piped")
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
        if saved_as:
            Path(saved_as).write_text(result.stdout, encoding="utf-8")
    if page.name == "new-pair.md":
        assert re.findall(r"^(\w+) & \d", Path("table/results.tex").read_text(), re.MULTILINE)[:3] == [
            "crf",
            "light",
            "other",
        ]


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name)
def test_its_python_runs(page, users_folder):
    for code in EXAMPLE.findall(page.read_text()):
        if 'save("model")' in code:
            shutil.rmtree("model")
        defined = {}
        exec(smaller(code), defined)
        assert len(defined) > 2
