"""The taggers that tagging.py times. Each is made in a worker process, and counts the entities in raw texts."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import csw_ner
from csw_ner.corpus.tags import tags_from_spans
from csw_ner.text.normalizer import placeholder
from csw_ner.text.tokenizer import split_words

System = Callable[[Sequence[str], int | None], int]
"""From texts and a batch size to a count."""


def ours(model: Path) -> System:
    tagger = csw_ner.load(model)
    return lambda texts, _size: sum(len(result.entities) for result in tagger.tag(texts))


def in_spacy(model: Path) -> System:
    import spacy

    nlp = spacy.load(model)
    return lambda texts, size: sum(len(doc.ents) for doc in nlp.pipe(texts, batch_size=size))


def in_plain_keras(recipe: csw_ner.Recipe, train: Sequence[csw_ner.Sentence]) -> System:
    import csw_ner.layers  # which gives TensorFlow the set-up that is fastest on this processor
    from experiments.speed.plain_keras import PlainSystem

    system = PlainSystem(recipe, train)

    def count(texts: Sequence[str], size: int | None) -> int:
        sentences = [csw_ner.Sentence(split_words(text, "tweet")) for text in texts]
        return sum(len(sentence.spans()) for sentence in system.predict([s for s in sentences if len(s)], size))

    return count


def in_transformers(model: Path) -> System:
    """The model's encoder under a new head. It reads the same subwords, in batches sorted by length, and has no CRF."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    tagger = csw_ner.load(model)
    member = tagger.recipe.members[0]
    tokenizer = AutoTokenizer.from_pretrained(member.encoder)
    classifier = AutoModelForTokenClassification.from_pretrained(member.encoder, num_labels=len(tagger.labels)).eval()

    @torch.inference_mode()
    def count(texts: Sequence[str], size: int | None) -> int:
        words = [[placeholder(w) if member.placeholders else w for w in split_words(text, "tweet")] for text in texts]
        ids = sorted(tokenizer(words, is_split_into_words=True, truncation=True)["input_ids"], key=len)
        batches = (
            tokenizer.pad({"input_ids": ids[i : i + size]}, return_tensors="pt") for i in range(0, len(ids), size)
        )
        return sum(np.count_nonzero(classifier(**batch).logits.argmax(-1)) for batch in batches)

    return count


def train_spacy(folder: Path, train: Sequence[csw_ner.Sentence], steps: int) -> None:
    """spaCy's CPU tagger in its quickest standard form, `efficiency` with no vectors, by its own `train`."""
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as run
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch, vocab = Path(name), Vocab()
        for part, sentences in (("train", train[200:]), ("dev", train[:200])):
            # Through spans, since spaCy refuses an entity that opens with I-.
            docs = [Doc(vocab, list(s.tokens), ents=list(tags_from_spans(s.spans(), len(s)))) for s in sentences]
            DocBin(docs=docs).to_disk(scratch / f"{part}.spacy")
        init_config(lang="xx", pipeline=["ner"], optimize="efficiency").to_disk(scratch / "config")
        settings = {f"paths.{part}": str(scratch / f"{part}.spacy") for part in ("train", "dev")}
        settings |= {f"corpora.{part}.gold_preproc": True for part in ("train", "dev")}
        run(scratch / "config", scratch, overrides={**settings, "training.max_steps": steps})
        shutil.copytree(scratch / "model-last", folder, dirs_exist_ok=True)
