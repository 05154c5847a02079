"""Exporting a model."""

from collections.abc import Sequence
from dataclasses import replace

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.graphs.int8 import quantized
from csw_ner.scoring.metrics import score
from csw_ner.scoring.significance import Comparison, compare
from csw_ner.storage.lines import StrPath
from csw_ner.storage.model_format import MODEL_FORMAT
from csw_ner.tagging.model import Model
from csw_ner.tagging.tagger import Tagger, load, model_of


def export(model: Tagger | StrPath, out: StrPath, *, int8: bool = False, force: bool = False) -> None:
    """Write a model that tags in ONNX Runtime, with no TensorFlow.

    Args:
        model: A tagger, or anything that `load` opens.
        out: The folder to write, which `load` opens.
        int8: Round the weights of its transformers to 8 bits, which makes them smaller and faster.
        force: Replace a model that is already at `out`.

    Example:
        csw_ner.export("model", "quick-model", int8=True)
    """
    MODEL_FORMAT.check_target(out, force=force)
    source = model_of(model if isinstance(model, Tagger) else load(model))
    _in_onnx(source, int8).save(out, force=force)


def export_cost(original: Tagger, exported: Tagger, gold: Sequence[Sentence]) -> tuple[float, float, Comparison]:
    """F1 before and after, and the change. The original runs as a float32 graph, so that no TensorFlow is needed."""
    before, after = Tagger(_in_onnx(model_of(original), int8=False)).predict(gold), exported.predict(gold)
    return score(gold, before).f1, score(gold, after).f1, compare(gold, after, before)


def _in_onnx(model: Model, int8: bool) -> Model:
    members = [member.in_onnx() for member in model.members]
    if int8:
        members = [
            member if member.is_quantized else replace(member, arrays=quantized(member.arrays)) for member in members
        ]
        if not any(member.is_quantized for member in members):
            raise InputError("--int8 is for transformers, and this model has none. Leave it out.")
    return replace(model, members=members)
