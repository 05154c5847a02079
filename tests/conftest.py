"""Tiny resources and models, made once from the bundled sample. No test needs the network or real data."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import csw_ner
from csw_ner.cli import app
from csw_ner.corpus.labels import Labels
from csw_ner.files.hashing import hash_value
from csw_ner.networks.fitting import start_network
from csw_ner.networks.member import MemberTask, example_batch
from csw_ner.networks.trained import KerasMember
from csw_ner.runtime import start_tensorflow
from csw_ner.training.plan import TrainingData, resolve

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
# PyTorch's threads spin while they wait, which starves the other worker of a two-core machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
start_tensorflow()

SAMPLE = Path(csw_ner.__file__).parent / "sample"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CSW_NER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def sample():
    return SAMPLE


@pytest.fixture(scope="session")
def train_set():
    return csw_ner.read_corpus(SAMPLE / "train.conll")


@pytest.fixture(scope="session")
def dev_set():
    return csw_ner.read_corpus(SAMPLE / "dev.conll")


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def command():
    """Run `csw-ner` as a user would."""

    def run(*arguments, stdin="", status=0):
        done = subprocess.run(
            [sys.executable, "-m", "csw_ner", *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def ark_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ark")
    sentences = ["I/O love/V Madrid/^ !/,", "we/O need/V tacos/N", "the/D dog/N ate/V the/D tacos/N ./,"] * 4
    rows = ("".join(word.replace("/", "\t") + "\n" for word in sentence.split()) for sentence in sentences)
    (folder / "oct27.conll").write_text("\n".join(rows))
    (folder / "6mpaths").write_text("0010\tlove\t9\n0010\tadore\t9\n0010\tneed\t9\n1100\ttacos\t9\n")
    return folder


@pytest.fixture(scope="session")
def tiny_paper(tmp_path_factory, ark_folder, train_set):
    """`calcs2018`'s Models 1 and 3 with every kind of resource, all tiny."""
    folder = tmp_path_factory.mktemp("resources")
    words = [*sorted({token for sentence in train_set for token in sentence.tokens}), "Zaragoza"]
    matrix = np.random.default_rng(0).normal(size=(len(words), 24)).astype(np.float32)
    csw_ner.Vectors(words, np.arange(len(words)), matrix).save(folder / "vectors")
    names = {"resources.vectors": folder / "vectors", "resources.pos": ark_folder}
    off = {f"resources.{key}": "" for key in ("twitter_lexicons", "spanish_names", "celebrity_handles")}
    sizes = {"pos_dim": 4, "char_dim": 12, "filters": 16, "lstm_units": 16, "dense_units": 40, "batch_size": 128}
    members = {f"members.{key}": value for key, value in {**sizes, "epochs": 30, "learning_rate": 0.02}.items()}
    recipe = csw_ner.load_recipe("calcs2018", {**names, **off, **members, "decoder.iterations": 40})
    return recipe.model_copy(update={"members": recipe.members[::2]})


@pytest.fixture(scope="session")
def gated_path(tmp_path_factory):
    return tmp_path_factory.mktemp("gated") / "model"


@pytest.fixture(scope="session")
def gated(tiny_paper, train_set, dev_set, gated_path):
    return csw_ner.train(tiny_paper, train_set, dev_set, out=gated_path)


@pytest.fixture(scope="session")
def crf(train_set):
    return csw_ner.train("crf", train_set)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, which is quicker than `command`. Return what it prints, and its status."""

    def run(*arguments):
        capsys.readouterr()
        status = app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out, status or 0

    return run


@pytest.fixture(scope="session")
def make_encoder(tmp_path_factory, train_set):
    """A random two-layer encoder, saved by `transformers` as the published ones are."""

    def make(model_type, can_mask=False):
        import tokenizers
        import torch
        import transformers

        folder = tmp_path_factory.mktemp(model_type)
        letters = sorted({letter for sentence in train_set for token in sentence.tokens for letter in token})
        markers = ["<s>", "<pad>", "</s>", "<unk>"]
        pieces = [*markers, "▁", *letters, *(f"▁{letter}" for letter in letters)]
        pieces += ["<mask>"] * can_mask
        tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
        tokenizer.normalizer = tokenizers.normalizers.Replace("\u200b", "")
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
        tokenizer.add_special_tokens(markers)
        tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        tokenizer.enable_truncation(4)  # MiniLM's file, too, comes with truncation and padding on
        tokenizer.enable_padding(pad_id=1)
        tokenizer.save(str(folder / "tokenizer.json"))
        config = transformers.AutoConfig.for_model(
            model_type,
            vocab_size=len(pieces),
            hidden_size=32,
            intermediate_size=48,
            num_attention_heads=4,
            num_hidden_layers=2,
            max_position_embeddings=66,
            initializer_range=0.2,
        )
        torch.manual_seed(0)
        kind = transformers.AutoModelForMaskedLM if can_mask or model_type == "xlm-roberta" else transformers.AutoModel
        kind.from_config(config).save_pretrained(folder)
        assert json.loads((folder / "config.json").read_text())["model_type"] == model_type
        return folder

    return make


@pytest.fixture(scope="session")
def encoder(make_encoder):
    return make_encoder("xlm-roberta")


@pytest.fixture(scope="session")
def maskable(make_encoder):
    return make_encoder("xlm-roberta", can_mask=True)


@pytest.fixture(scope="session")
def moe_path(tmp_path_factory):
    return tmp_path_factory.mktemp("moe") / "model"


@pytest.fixture(scope="session")
def moe(encoder, train_set, moe_path):
    names = csw_ner.Gazetteer((" ".join(s.mention(span)), span.label) for s in train_set for span in s.spans())
    settings = {"encoder": encoder, "stage_one_epochs": 8, "epochs": 2, "head_learning_rate": 0.02, "batch_size": 512}
    overrides = {f"members.{key}": value for key, value in (settings | {"min_steps": 0}).items()}
    return csw_ner.train("gazetteer-moe", train_set, overrides=overrides, gazetteer=names, out=moe_path)


@pytest.fixture(scope="session")
def untrained():
    """A member with the weights that training would start from."""

    def make(config, types, inputs):
        network = start_network(MemberTask(config, Labels(types), inputs)).network
        example = example_batch(network.featurizer, inputs.resources)
        return KerasMember(config, network.labels, network.featurizer, network.get_arrays(), example)

    return make


@pytest.fixture
def reseal():
    """Change a saved folder's manifest, and give it the checksum that a save would have."""

    def change_manifest(folder, change):
        manifest = json.loads((folder / "manifest.json").read_bytes())
        del manifest["checksum"]
        change(manifest)
        (folder / "manifest.json").write_text(json.dumps({**manifest, "checksum": hash_value(manifest)}))

    return change_manifest


@pytest.fixture(scope="session")
def plan_of():
    def plan(start, train, dev=None, keys=None, withheld=()):
        data = replace(TrainingData.read(start, train, dev), withheld=withheld)
        return resolve(csw_ner.load_recipe(start, keys), data)

    return plan
