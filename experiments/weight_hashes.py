"""Train one tiny model of each kind on the bundled sample, and print the hash of its weights.

Run it before and after a change that should not affect training. On one machine, every line must stay the same.
It needs the extra `torch`.
"""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers

import csw_ner

SAMPLE = Path(csw_ner.__file__).parent / "sample"
train, dev = (csw_ner.read_corpus(SAMPLE / f"{part}.conll") for part in ("train", "dev"))
words = sorted({token for sentence in train for token in sentence.tokens})


def write_encoder(folder: Path) -> None:
    letters = sorted(set("".join(words)))
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *letters, *(f"▁{letter}" for letter in letters)]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_hidden_layers": 2}
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(vocab_size=len(pieces), **sizes)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


def write_pos_data(folder: Path) -> None:
    folder.mkdir()
    (folder / "oct27.conll").write_text("I\tO\nlove\tV\nMadrid\t^\n\nwe\tO\nneed\tV\ntacos\tN\n\n" * 4)
    (folder / "6mpaths").write_text("0010\tlove\t9\n1100\ttacos\t9\n")


with tempfile.TemporaryDirectory() as scratch:
    here = Path(scratch)
    write_encoder(here / "encoder")
    write_pos_data(here / "pos")
    matrix = np.random.default_rng(0).normal(size=(len(words), 24)).astype(np.float32)
    csw_ner.Vectors(words, np.arange(len(words)), matrix).save(here / "vectors")
    (here / "text.txt").write_text("Mañana vamos a Quito con Ana\nnada que ver con eso\n", encoding="utf-8")
    names = csw_ner.Gazetteer((" ".join(s.mention(span)), span.label) for s in train[:50] for span in s.spans())

    paper = {"resources.vectors": here / "vectors", "resources.pos": here / "pos"}
    paper |= {f"resources.{key}": "" for key in ("twitter_lexicons", "spanish_names", "celebrity_handles")}
    transformer = {"members.encoder": here / "encoder", "members.min_steps": 0}
    runs = {
        "small": ("small", {}),
        "calcs2018": ("calcs2018", paper),
        "transformer": ("gazetteer-moe", transformer),
        "pretrained transformer": ("xlmr", {**transformer, "pretraining.text": [here / "text.txt"]}),
        "fine-tuning": ("spanglish", {}),
        "fine-tuned transformer": (here / "transformer", {"members.min_steps": 0}),
        "distillation": ("small", {"teacher.model": here / "small", "teacher.text": [here / "text.txt"]}),
        "scout and blend": ("small", {"scout.recipe": "small", "decoder.kind": "blend", "decoder.held_out": 0.2}),
    }
    for name, (recipe, keys) in runs.items():
        csw_ner.train(recipe, train, dev, overrides={"members.epochs": 3, **keys}, gazetteer=names, out=here / name)
        weights = b"".join(file.read_bytes() for file in sorted((here / name).rglob("*.safetensors")))
        print(f"{hashlib.sha256(weights).hexdigest()[:16]} {name}")
