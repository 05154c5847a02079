"""Two ports that share nothing with the twins, the manual's and moe_port.py, with faults planted one at a time."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import csw_ner
from csw_ner import InputError
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.ports import check_module, compare_ports, dump_stages

pytestmark = pytest.mark.end_to_end

MANUAL = (Path(__file__).parents[2] / "docs/ports.md").read_text()
GATED = re.search(r"```python\n(.*?)\ntagger = ", MANUAL, re.DOTALL)[1]
MOE = Path(__file__).with_name("moe_port.py").read_text()


def port_class(source, right="", wrong=""):
    assert not right or source.count(right) == 1
    exec(source.replace(right, wrong) if right else source, defined := {})
    return defined["Port"]


@pytest.fixture(scope="module")
def small_path(train_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("small") / "model"
    csw_ner.train("small", train_set, overrides={"members.epochs": 3}, out=out)
    return out


@pytest.fixture(scope="module")
def sentences(dev_set):
    return [*dev_set[:11], csw_ner.Sentence(["un", "electroencefalograma", "ya"], ["O"] * 3)]


@pytest.fixture(scope="module")
def check_gated(small_path, sentences):
    tagger = csw_ner.load(small_path)

    def check(*fault, **options):
        port = port_class(GATED, *fault)(len(tagger.labels))
        return check_module(tagger, sentences, port, lambda port, batch: port(**batch), **options)

    return check


@pytest.fixture(scope="module")
def check_moe(moe, encoder, dev_set):
    config, short = (
        transformers.AutoConfig.from_pretrained(encoder),
        [s for s in dev_set if len("".join(s.tokens)) < 55],
    )

    def check(*fault, **options):
        port = port_class(MOE, *fault)(len(moe.labels), config)
        return check_module(moe, short[:12], port, lambda port, batch: port(batch), **options)

    return check


def adam(**changes):
    return lambda parameters: torch.optim.Adam(parameters, **{"lr": 0.005, "eps": 1e-7, **changes})


def test_the_manuals_port_raises_no_alarm(check_gated):
    found = check_gated(optimizer=adam())
    assert (found.first_departure, found.hint, found.tag_agreement) == (None, None, 1)
    assert found.not_compared == ["segmentation", "loss"]
    assert (found.matched["out"], found.loaded["rnn.weight_hh_l0_reverse"]) == (
        "emissions",
        "bilstm.weight_hh_l0_reverse",
    )
    assert "Not compared: segmentation" in str(found) and "two" in str(found)


def test_look_alikes_are_settled_by_trying_them(check_moe):
    found = check_moe()
    assert (found.first_departure, found.not_compared, found.tag_agreement) == (None, [], 1)
    assert {"loss", "gradients", "layer_1", "gate"} <= found.max_abs_diff.keys()
    assert found.loaded["blocks.1.k.weight"].endswith("layer.1.attention.self.key.weight")
    assert (found.loaded["begin"], found.loaded["finish"]) == ("crf.start", "crf.end")


REORDERED = "[w.unflatten(0, (4, -1))[[0, 2, 1, 3]].flatten(0, 1) for w in self.rnn._flat_weights]"
GATED_FAULTS = [
    ("[states[0], states[1]]", "[states[1], states[0]]", "bilstm", "halves"),
    ("states[1]], 1)", "self.rnn(trigrams.flatten(0, 1))[0][:, -1, 48:]], 1)", "bilstm", "backward half"),
    (
        "_, (states, _) = self.rnn(trigrams.flatten(0, 1))",
        "zero = torch.zeros(2, size.numel(), 48); "
        f"states = torch.lstm(trigrams.flatten(0, 1), (zero, zero), {REORDERED}, True, 1, 0, False, True, True)[1]",
        "bilstm",
        "gates in another order: it reads the weights as input, cell, forget, output",
    ),
    ("F.pad(words * real,", "F.pad(words,", "bilstm", "beside padding"),
    ("(0, 0, 1, 1))", "(0, 0, 1, 1), 'replicate')", "bilstm", "sentence's ends"),
    ("characters.flatten(0, 1)", "characters.flatten(0, 1)[:, :8]", "char_cnn", "long words"),
    ("conv(x * is_letter)", "conv(x)", "char_cnn", "characters' padding"),
    (".amax(2))", ".sum(2) / is_letter.sum(2).clamp(min=1))", "char_cnn", "average pooling"),
    (".relu().view", ".tanh().view", "char_cnn", "activation: yours has tanh where ours has relu"),
    ("self.mix(words).sigmoid()", "F.hardsigmoid(self.mix(words))", "gate", "hard sigmoid"),
    ("gate * around + (1 - gate) * spelling", "gate * spelling + (1 - gate) * around", "mixed", "other order"),
    ("1).view(*size, -1)", "1).view(*size, -1) / 0.7", "bilstm", "scale: yours is 1.429"),
    ("self.last(x)", "self.last(F.dropout(x, 0.3))", "activations", "dropout is on"),
    ("self.last(x)", "F.linear(x, self.last.weight.T, self.last.bias)", "activations", "transposed"),
    ("return self.out(self.last(x).relu())", "return self.out(self.last(x).relu()).softmax(2)", "emissions", "softmax"),
    ("nn.Linear(60, 96)", "nn.Linear(60, 1)", "gate", "no parameter of the right shape for gate.weight"),
    ("* spelling,", "* spelling.detach(),", "gradient.char_cnn.dense.weight", "detach"),
]


@pytest.mark.parametrize(
    ("right", "wrong", "stage", "hint"), GATED_FAULTS, ids=[fault[3][:20] for fault in GATED_FAULTS]
)
def test_a_fault_in_the_gated_port_is_found_and_explained(check_gated, right, wrong, stage, hint):
    found = check_gated(right, wrong)
    assert found.first_departure == stage, found
    assert hint in found.hint


MOE_FAULTS = [
    ("+ 2) + self.tokens", ") + self.tokens", "embeddings", "positions start at 0"),
    (" / math.sqrt(q.shape[3])", "", "layer_0", "attention differs by a scale"),
    (".masked_fill(keep[:, None, None] == 0, -1e9)", "", "layer_0", "beside padding"),
    ("F.gelu(self.up(x))", "F.gelu(self.up(x), approximate='tanh')", "layer_0", "GELU"),
    ('batch["first_subwords"]]', '(batch["first_subwords"] - 1)]', "encoded", "off by -1"),
    (
        "pad_packed_sequence(self.lists(packed)[0], True)[0]",
        "self.lists(self.bits(batch['gazetteer']).transpose(0, 1))[0].transpose(0, 1)",
        "gazetteer_encoder",
        "only in the backward half.*beside padding",
    ),
    ("mask).mean()", "mask).sum()", "loss", "is a sum, and ours is a mean over sentences"),
    ("cat([text, listed], 2)", "cat([text, listed.detach()], 2)", "gradient.gazetteer_encoder", "detach"),
]


@pytest.mark.parametrize(("right", "wrong", "stage", "hint"), MOE_FAULTS, ids=[fault[3][:20] for fault in MOE_FAULTS])
def test_a_fault_in_the_transformers_port_is_found_and_explained(check_moe, right, wrong, stage, hint):
    found = check_moe(right, wrong)
    assert (found.first_departure or "").startswith(stage), found
    assert re.search(hint, found.hint)


@pytest.mark.parametrize(
    ("changes", "hint"),
    [
        ({"eps": 1e-8}, "another epsilon"),
        ({"lr": 0.001}, "0.2 times"),
        ({"betas": (0.8, 0.999)}, "momentum"),
        ({"weight_decay": 0.01, "decoupled_weight_decay": True}, "weight decay"),
    ],
)
def test_a_fault_in_the_optimizer_is_found_and_explained(check_gated, changes, hint):
    found = check_gated(optimizer=adam(**changes))
    assert found.first_departure.startswith("update.") and hint in found.hint


def test_the_worst_words_are_shown(check_gated):
    found = check_gated("characters.flatten(0, 1)", "characters.flatten(0, 1)[:, :15]")
    assert [text for text, _ in found.worst_words] == ["un [electroencefalograma] ya"]


def test_a_port_built_from_the_library_is_loaded_too(moe, encoder, dev_set):
    """Its block has query, key and value in one matrix, and it lacks all that follows the encoder."""
    config = transformers.AutoConfig.from_pretrained(encoder)
    sizes = config.hidden_size, config.num_attention_heads, config.intermediate_size
    body = transformers.AutoModel.from_config(config)
    block = torch.nn.TransformerEncoderLayer(*sizes, 0.1, "gelu", config.layer_norm_eps, batch_first=True)
    port = torch.nn.ModuleList([body.embeddings, torch.nn.TransformerEncoder(block, 2, enable_nested_tensor=False)])

    def call(port, batch):
        return port[1](port[0](batch["input_ids"]), src_key_padding_mask=batch["attention_mask"] == 0)

    found = check_module(moe, dev_set[:6], port, call)
    assert (found.first_departure, list(found.max_abs_diff)) == (None, ["embeddings", "layer_0", "layer_1"])
    assert {"emissions", "gradients"} <= set(found.not_compared) and port.training


@pytest.fixture
def saved_by_a_port(small_path, sentences, tmp_path):
    """Return a function that saves changed stages, padded and under other names."""
    dump_stages(small_path, sentences, tmp_path / "ours")
    ours, _ = load_arrays(tmp_path / "ours")

    def save(**changes):
        arrays = {}
        for number, stage in enumerate(["emissions", "char_cnn", "bilstm", "activations"]):
            arrays[f"t{number}"] = padded = np.full((*ours["padded.mask"].shape, ours[stage].shape[1]), 7, np.float32)
            padded[ours["padded.mask"]] = changes.get(stage, lambda rows: rows)(ours[stage])
        save_arrays(tmp_path / "yours", {**arrays, "t1": arrays["t1"].transpose(1, 0, 2), "extra": np.ones((3, 3))})
        return tmp_path / "yours"

    return save


def test_a_files_arrays_are_matched_by_value_and_logits_are_no_fault(small_path, sentences, saved_by_a_port):
    file = saved_by_a_port(emissions=lambda rows: rows + np.arange(len(rows))[:, None] % 16)
    found = compare_ports(small_path, sentences, activations=file)
    assert found.matched == {"t2": "bilstm", "t1": "char_cnn", "t3": "activations", "t0": "emissions"}
    assert (found.first_departure, found.tag_agreement) == (None, 1)
    assert "gate" in found.not_compared and "gate" not in found.max_abs_diff and "extra" in found.notes[0]


@pytest.mark.parametrize(
    ("stage", "change", "hint"),
    [
        ("bilstm", lambda rows: np.roll(rows, 48, axis=1), "halves"),
        ("bilstm", lambda rows: rows * (np.arange(96) < 48), "backward half"),
        ("char_cnn", lambda rows: rows + rows[:, :1] + 1, "constant in each row"),
        ("emissions", lambda rows: rows / 2, "scale"),
        ("emissions", lambda rows: rows * np.nan, "NaN"),
    ],
)
def test_a_fault_in_a_file_is_explained(small_path, sentences, saved_by_a_port, stage, change, hint):
    found = compare_ports(small_path, sentences, activations=saved_by_a_port(**{stage: change}))
    assert found.first_departure == stage and hint in found.hint


def test_a_map_settles_what_is_in_doubt(cli, small_path, sentences, saved_by_a_port, tmp_path):
    csw_ner.write_corpus(corpus := tmp_path / "few.conll", sentences)
    file = saved_by_a_port(bilstm=lambda rows: np.random.default_rng(0).normal(size=rows.shape))
    printed, status = cli("ports", "compare", small_path, corpus, "--activations", file, "--map", "t2=bilstm", "--json")
    assert (status, json.loads(printed)["first_departure"], json.loads(printed)["matched"]["t2"]) == (
        1,
        "bilstm",
        "bilstm",
    )
    with pytest.raises(InputError, match="Did you mean 'bilstm'"):
        compare_ports(small_path, sentences, activations=file, names={"t2": "bilstn"})
    with pytest.raises(InputError, match="holds no stage of these 3 sentences"):
        compare_ports(small_path, sentences[:3], activations=file)
