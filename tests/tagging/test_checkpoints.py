"""Other people's token classifiers, held against the `pipeline` of `transformers`."""

import json

import numpy as np
import pytest
import torch
import transformers
from tokenizers.implementations import BertWordPieceTokenizer

import csw_ner
from csw_ner.networks.encoders.pretrained import Pretrained

WORDS = ["Ana", "Ruiz", "Luis", "Lima", "y", "desde", "con"]
MARKS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def checkpoint(folder, labels, **tokenizer_settings):
    """Random, so that its best labels come in every order. It never chooses a label that is no tag."""
    torch.manual_seed(1)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=20, id2label=dict(enumerate(labels)), initializer_range=1.0, **sizes)
    model = transformers.BertForTokenClassification(config)
    model.classifier.bias.data = torch.tensor([-99.0 * (name[0] in "[X") for name in labels])
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join([*MARKS, *WORDS, "ana"]))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, **tokenizer_settings}))
    return folder


@pytest.mark.parametrize(
    "labels",
    [
        "O B-PER I-PER B-LOC I-LOC",
        "[PAD] O B-PER I-PER B-LOC I-LOC X [CLS] [SEP]",
        "O I-PER B-LOC I-LOC",
        "O PER LOC",
        "B-PER O B-LOC",
    ],
)
def test_each_labelling_habit_gives_the_pipelines_entities(tmp_path, labels):
    folder = checkpoint(tmp_path / "theirs", labels.split())
    texts = [" ".join(np.random.default_rng(seed).choice(WORDS, 9)) for seed in range(12)]
    pipeline = transformers.pipeline("ner", str(folder), aggregation_strategy="simple")
    expected = [[(e["start"], e["end"], e["entity_group"]) for e in found] for found in pipeline(texts)]
    csw_ner.export(folder, tmp_path / "ours")
    assert sum(map(len, expected)) > 12
    assert [
        [(e.start, e.end, e.label) for e in r.entities] for r in csw_ner.load(tmp_path / "ours").tag(texts)
    ] == expected


@pytest.mark.parametrize("lower_case", [True, False])
@pytest.mark.parametrize("has_tokenizer_json", [True, False])
def test_the_ids_are_those_of_transformers(tmp_path, lower_case, has_tokenizer_json):
    folder = checkpoint(tmp_path, ["O", "B-X"], do_lower_case=lower_case)
    (folder / "added_tokens.json").write_text(json.dumps({"jaja": 14, "Quito": 13}))
    if has_tokenizer_json:
        BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=not lower_case).save(str(folder / "tokenizer.json"))
    words, theirs = ["Ana", "Quito", "jaja", "Ána"], transformers.AutoTokenizer.from_pretrained(folder)
    assert Pretrained.find(str(folder)).subwords.split(words) == theirs(words, add_special_tokens=False)["input_ids"]
