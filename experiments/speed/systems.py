"""The taggers that tagging.py times. Each is made in a worker process, and counts the entities in raw texts."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import csw_ner
from csw_ner.corpus.normalizer import placeholder
from csw_ner.corpus.tokenizer import split_words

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


def in_transformers(model: Path, precision: str = "float32") -> System:
    """The model's encoder under a new head. It reads the same subwords, in batches sorted by length, and has no CRF."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    tagger = csw_ner.load(model)
    member = tagger.recipe.members[0]
    tokenizer = AutoTokenizer.from_pretrained(member.encoder)
    classifier = AutoModelForTokenClassification.from_pretrained(member.encoder, num_labels=len(tagger.labels))
    classifier.eval().to(torch.bfloat16 if precision == "bfloat16" else torch.float32)
    if precision == "int8":
        classifier = torch.ao.quantization.quantize_dynamic(classifier, {torch.nn.Linear}, inplace=True)

    @torch.inference_mode()
    def count(texts: Sequence[str], size: int | None) -> int:
        words = [[placeholder(w) if member.placeholders else w for w in split_words(text, "tweet")] for text in texts]
        ids = sorted(tokenizer(words, is_split_into_words=True, truncation=True)["input_ids"], key=len)
        batches = (
            tokenizer.pad({"input_ids": ids[i : i + size]}, return_tensors="pt") for i in range(0, len(ids), size)
        )
        return sum(np.count_nonzero(classifier(**batch).logits.argmax(-1)) for batch in batches)

    return count
