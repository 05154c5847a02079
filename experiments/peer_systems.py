"""The other toolkits' taggers for peers.py. Each has a `tag` for raw texts and a `predict` for sentences."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.model import Model
from csw_ner.text.normalizer import placeholder
from csw_ner.text.tokenizer import tokenize

_BATCH = 32


class Spacy:
    """spaCy's CPU tagger, trained from blank by its own `train` with its own default settings."""

    def __init__(self, folder: Path, train: Sequence[Sentence], dev: Sequence[Sentence], steps: int) -> None:
        import spacy

        if not folder.exists():
            _train_spacy(folder, train, dev, steps)
        self._nlp = spacy.load(folder)

    def tag(self, texts: Sequence[str]) -> list[Any]:
        return [doc.ents for doc in self._nlp.pipe(texts)]

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        from spacy.tokens import Doc

        docs = self._nlp.pipe(Doc(self._nlp.vocab, list(sentence.tokens)) for sentence in sentences)
        spans = ([Span(entity.start, entity.end, entity.label_) for entity in doc.ents] for doc in docs)
        return [Sentence(s.tokens, tags_from_spans(found, len(s))) for s, found in zip(sentences, spans)]


def _train_spacy(folder: Path, train: Sequence[Sentence], dev: Sequence[Sentence], steps: int) -> None:
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as run
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch, vocab = Path(name), Vocab()
        for part, sentences in (("train", train), ("dev", dev)):
            # Through spans, since spaCy refuses an entity that opens with I-.
            docs = [Doc(vocab, list(s.tokens), ents=list(tags_from_spans(s.spans(), len(s)))) for s in sentences]
            DocBin(docs=docs).to_disk(scratch / f"{part}.spacy")
        init_config(lang="xx", pipeline=["ner"], optimize="efficiency").to_disk(scratch / "config")
        settings = {f"paths.{part}": str(scratch / f"{part}.spacy") for part in ("train", "dev")}
        settings |= {f"corpora.{part}.gold_preproc": True for part in ("train", "dev")}
        run(scratch / "config", scratch, overrides={**settings, "training.max_steps": steps})
        (scratch / "model-best").rename(folder)


class Transformer:
    """Our tuned `xlmr`'s weights under another runtime, with batches sorted by length and our Viterbi on top."""

    def __init__(self, model: Model, logits: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        from transformers import AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(model.recipe.members[0].encoder)
        self._decoder, self._logits = model.decoder, logits

    def tag(self, texts: Sequence[str]) -> list[Any]:
        sentences = [Sentence([token.text for token in tokenize(text)]) for text in texts]
        return [sentence.spans() for sentence in self.predict(sentences)]

    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        encoded = self._tokenizer([list(map(placeholder, s.tokens)) for s in sentences], is_split_into_words=True)
        order = np.argsort(list(map(len, encoded["input_ids"]))).tolist()
        by_sentence = {}
        for start in range(0, len(order), _BATCH):
            numbers = order[start : start + _BATCH]
            batch = self._tokenizer.pad({"input_ids": [encoded["input_ids"][n] for n in numbers]}, return_tensors="np")
            for number, logits in zip(numbers, self._logits(batch["input_ids"], batch["attention_mask"])):
                words = (encoded.word_to_tokens(number, word) for word in range(len(sentences[number])))
                by_sentence[number] = logits[[pieces.start if pieces else 0 for pieces in words]]
        emissions = np.concatenate([by_sentence[number] for number in range(len(sentences))])
        return self._decoder.label(sentences, self._decoder.emissions([{"emissions": emissions}]))


def token_classifier(model: Model) -> Any:
    """`model` as an `AutoModelForTokenClassification`."""
    from transformers import AutoConfig, AutoModelForTokenClassification

    from csw_ner.ports.twins import twin_of

    twin = twin_of(model.networks[0], model.resources)
    config = AutoConfig.for_model(**model.networks[0].featurizer.encoder, num_labels=twin.emission.out_features)
    classifier = AutoModelForTokenClassification.from_config(config)
    classifier.base_model.load_state_dict(twin.encoder.state_dict())
    classifier.classifier.load_state_dict(twin.emission.state_dict())
    return classifier.eval().requires_grad_(False)


def in_transformers(model: Model) -> Transformer:
    import torch

    classifier = token_classifier(model)
    return Transformer(model, lambda ids, mask: classifier(torch.tensor(ids), torch.tensor(mask)).logits.numpy())


def in_onnx_int8(model: Model, file: Path) -> Transformer:
    import onnxruntime

    if not file.exists():
        _export_int8(model, file)
    session = onnxruntime.InferenceSession(file)
    return Transformer(model, lambda ids, mask: session.run(None, {"input_ids": ids, "attention_mask": mask})[0])


def _export_int8(model: Model, file: Path) -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic

    names = ["input_ids", "attention_mask"]
    example = (torch.full((2, 5), 7), torch.tensor([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]))
    axes = {name: {0: "batch", 1: "time"} for name in names}
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        torch.onnx.export(token_classifier(model), example, full, input_names=names, dynamic_axes=axes, dynamo=False)
        quantize_dynamic(full, small, op_types_to_quantize=["MatMul"], per_channel=True)
        small.rename(file)
