"""Checkpoints of `transformers`, read and written, held against that library."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tokenizers
import torch
import transformers

import csw_ner
from csw_ner import InputError, Sentence
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.networks.encoders.architectures import ARCHITECTURES
from csw_ner.ports import compare_ports
from csw_ner.resources import hub
from csw_ner.tagging.tagger import model_of
from csw_ner.training import line
from csw_ner.training.training_set import training_set

WORDS = ["Vamos", "a", "Madrid", "con", "José", "!"]
LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory, train_set):
    """A random tagger whose tokenizer is in the older files alone."""

    def make(model_type, labels=LABELS, dtype=torch.float32, **saving):
        folder = tmp_path_factory.mktemp(model_type)
        words = [token for sentence in train_set for token in sentence.tokens]
        if model_type == "roberta":
            tokenizer, marks = tokenizers.ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
            tokenizer.train_from_iterator([" ".join(words)], 500, special_tokens=marks, show_progress=False)
            tokenizer.save_model(str(folder))
        else:
            pieces = [prefix + letter for letter in sorted(set("".join(words).lower())) for prefix in ("", "##")]
            (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "con", *pieces]))
        inner = {"hidden_dim" if model_type == "distilbert" else "intermediate_size": 24}
        sizes = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "vocab_size": 500, **inner}
        config = transformers.AutoConfig.for_model(
            model_type, id2label=dict(enumerate(labels)), initializer_range=0.3, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModelForTokenClassification.from_config(config).to(dtype).save_pretrained(folder, **saving)
        return folder

    return make


def their_logits(folder, **options):
    encoded = transformers.AutoTokenizer.from_pretrained(folder, **options)(
        WORDS, is_split_into_words=True, return_tensors="pt"
    )
    logits = transformers.AutoModelForTokenClassification.from_pretrained(folder, dtype=torch.float32)(**encoded).logits
    return logits[0, [encoded.word_to_tokens(word).start for word in range(len(WORDS))]].detach().numpy()


def our_emissions(tagger):
    model = model_of(tagger)
    inputs = model.prepare([Sentence(WORDS)])
    stages = model.members[0].in_onnx().word_stages(inputs, ["emissions"])
    return replace(model.decoder, inside_opens=False).emissions([stages], inputs.lengths)


@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("bert", {"dtype": torch.float16}),
        ("distilbert", {"max_shard_size": "20KB"}),
        ("roberta", {"dtype": torch.bfloat16}),
        ("electra", {}),
    ],
)
def test_each_architecture_gives_their_logits_on_the_way_in_and_on_the_way_out(
    checkpoint, tmp_path, model_type, options
):
    folder = checkpoint(model_type, **options)
    assert not (folder / "tokenizer.json").exists()
    tagger, wanted = csw_ner.load(folder), their_logits(folder, add_prefix_space=True)
    assert tagger.labels == LABELS
    np.testing.assert_allclose(our_emissions(tagger), wanted, atol=1e-4)
    assert compare_ports(folder, [Sentence(WORDS), Sentence(WORDS[:2])]).first_departure is None
    csw_ner.export(tagger, tmp_path / "out", format="transformers")
    np.testing.assert_allclose(their_logits(tmp_path / "out"), wanted, atol=1e-5)


def test_pytorchs_own_file_is_read_and_a_missing_file_is_named(checkpoint, tmp_path):
    folder = checkpoint("bert")
    wanted = our_emissions(csw_ner.load(folder))
    torch.save(
        transformers.AutoModelForTokenClassification.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    np.testing.assert_allclose(our_emissions(csw_ner.load(folder)), wanted, atol=1e-6)
    for name, message in [
        ("vocab.txt", r"lacks tokenizer\.json.*save_pretrained"),
        ("pytorch_model.bin", r"lacks model\.safetensors"),
    ]:
        (folder / name).unlink()
        with pytest.raises(InputError, match=message):
            csw_ner.load(folder)


def test_other_labels_are_read_or_refused(checkpoint, encoder):
    file = checkpoint("bert", ["I-PER", "O"]) / "model.safetensors"
    save_arrays(file, load_arrays(file)[0] | {"classifier.bias": np.array([100, 0], np.float32)})
    assert csw_ner.load(file.parent).tag([WORDS[:3]])[0].tags == ("B-PER", "I-PER", "I-PER")
    for folder, message in [(checkpoint("bert", ["O", "S-PER"]), "Only BIO and IO"), (encoder, "members.encoder=")]:
        with pytest.raises(InputError, match=message):
            csw_ner.load(folder)


def test_a_checkpoint_is_fine_tuned_and_teaches(plan_of, checkpoint, train_set):
    folder, train = checkpoint("distilbert"), csw_ner.relabel(train_set[:40], {"PER": "PER", "LOC": "LOC", "*": "O"})
    overrides = {
        "members.min_steps": 0,
        "members.stage_one_epochs": 0,
        "members.epochs": 2,
        "members.learning_rate": 0.01,
    }
    first, last = (epoch["loss"] for epoch in csw_ner.train(folder, train, overrides=overrides).record["history"][0])
    assert last < first
    plan = plan_of("small", train, None, {"teacher.model": folder, "teacher.copies": 0, "teacher.gold_weight": 0})
    taught = training_set(plan, None, line._teacher_probabilities(plan, None)).for_members.sentences
    likeliest = plan.labels.tagged(train, np.vstack([sentence.probabilities for sentence in taught]).argmax(axis=1))
    found, wanted = (
        [tag[2:] for s in side for tag in s.tags] for side in (likeliest, csw_ner.load(folder).predict(train))
    )
    assert np.mean(np.equal(found, wanted)) > 0.7


def test_our_xlmr_runs_in_their_pipeline_with_its_bias_and_its_lower_case(
    encoder, train_set, moe, gated, tmp_path, caplog
):
    overrides = {"members.encoder": encoder, "members.epochs": 1, "members.min_steps": 0}
    tagger = csw_ner.train(
        "xlmr", train_set[:20], overrides=overrides | {"decoder.outside_bias": -9, "text.casing": "lower"}
    )
    csw_ner.export(tagger, tmp_path / "out", format="transformers")
    assert "no CRF" in caplog.text
    np.testing.assert_allclose(their_logits(tmp_path / "out"), our_emissions(tagger), atol=1e-4)
    found = transformers.pipeline("token-classification", str(tmp_path / "out"), device="cpu")(" ".join(WORDS))
    assert found[0]["entity"] == tagger.labels[our_emissions(tagger)[0].argmax()]
    for model, message in [
        (moe, "a gazetteer encoder"),
        (gated, "an ensemble"),
        (gated.member(0), "a gated network"),
        (tagger, "--force"),
    ]:
        with pytest.raises(InputError, match=message):
            csw_ner.export(model, tmp_path / "out", format="transformers")


def test_the_hub_serves_our_folders_and_theirs_at_one_recorded_revision(
    gated, gated_path, checkpoint, tmp_path, monkeypatch
):
    shutil.copytree(gated_path, tmp_path / "blobs/ours")
    shutil.copytree(checkpoint("bert"), tmp_path / "blobs/theirs")
    revisions = []

    def download(repository, file, revision):
        """As the hub's client lays its cache out: links, in a folder named after the commit."""
        revisions.append(revision)
        link, blob = tmp_path / repository.name / "abc123" / file, tmp_path / "blobs" / repository.name / file
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(blob)
        return link if blob.exists() else None

    monkeypatch.setattr(hub.Repository, "_download", download)
    assert csw_ner.load("hf:ours").tag([WORDS]) == gated.tag([WORDS])
    revisions.clear()
    csw_ner.load("hf:theirs").save(tmp_path / "saved")
    assert (revisions[0], set(revisions[1:])) == ("main", {"abc123"})
    assert json.loads((tmp_path / "saved/member-0/features.json").read_bytes())["origin"] == "theirs@abc123"
    assert csw_ner.load_recipe("hf:theirs").source == "hf:theirs@abc123"


def test_placeholders_are_carried_into_their_tokenizer(encoder, train_set, tmp_path):
    overrides = {"encoder": encoder, "epochs": 1, "min_steps": 0, "placeholders": True}
    tagger = csw_ner.train("xlmr", train_set[:9], overrides={f"members.{key}": v for key, v in overrides.items()})
    csw_ner.export(tagger, tmp_path / "out", format="transformers")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    assert theirs("@ana_22 mira https://t.co/x1 a@b")["input_ids"] == theirs("@user mira http a@b")["input_ids"]
    assert theirs("a@b")["input_ids"] != theirs("a@user")["input_ids"]


@pytest.mark.parametrize("model_type", sorted(set(ARCHITECTURES) - {"xlm-roberta", "bert", "roberta"}))
@pytest.mark.end_to_end
def test_an_architecture_trains_is_exported_and_agrees_with_pytorch(checkpoint, train_set, tmp_path, model_type):
    keys = {"encoder": checkpoint(model_type), "stage_one_epochs": 0, "epochs": 6, "learning_rate": 0.003}
    overrides = {f"members.{key}": value for key, value in keys.items()}
    tagger = csw_ner.train("xlmr", train_set[:60], overrides=overrides, out=tmp_path / "model")
    first, *_, last = (epoch["loss"] for epoch in tagger.record["history"][0])
    assert last < first
    for port in ("onnx", "torch"):
        assert compare_ports(tmp_path / "model", train_set[:5], against=port).first_departure is None
    csw_ner.export(tagger, tmp_path / "int8", int8=True)
    np.testing.assert_allclose(our_emissions(csw_ner.load(tmp_path / "int8")), our_emissions(tagger), atol=0.3)


def with_weights(folder, change):
    arrays, notes = load_arrays(folder / "model.safetensors")
    save_arrays(folder / "model.safetensors", change({name: np.array(own) for name, own in arrays.items()}), notes)
    return folder


def test_raw_text_is_split_as_the_checkpoints_own_tokenizer_splits_it(checkpoint):
    folder, text = checkpoint("bert"), "con #Madrid pro-José y Lima-Cusco"
    words = transformers.AutoTokenizer.from_pretrained(folder).backend_tokenizer.pre_tokenizer.pre_tokenize_str(text)
    assert csw_ner.load(folder).tag([text])[0].tokens == tuple(word for word, _ in words)


def test_bare_b_and_i_are_one_type(checkpoint):
    assert csw_ner.load(checkpoint("bert", ["O", "B", "I"])).labels == ["O", "B-ENTITY", "I-ENTITY"]


def test_the_prefix_of_a_compiled_model_changes_nothing(checkpoint):
    plain = our_emissions(csw_ner.load(checkpoint("bert")))
    prefixed = with_weights(
        checkpoint("bert"), lambda arrays: {f"_orig_mod.{name}": own for name, own in arrays.items()}
    )
    np.testing.assert_array_equal(our_emissions(csw_ner.load(prefixed)), plain)


@pytest.mark.parametrize(
    ("name", "value"),
    [("crf.transitions", np.ones((5, 5), np.float32)), ("classifier.bias", np.full(5, np.nan, np.float32))],
)
def test_a_weight_that_is_unused_or_not_a_number_is_named(checkpoint, name, value):
    with pytest.raises(InputError, match=name):
        csw_ner.load(with_weights(checkpoint("bert"), lambda arrays: arrays | {name: value}))


def test_an_adapter_is_told_to_be_merged(file_of, tmp_path):
    file_of("{}", "adapter_config.json")
    with pytest.raises(InputError, match="Merge it into its base model"):
        csw_ner.load(tmp_path)
