"""Exporting a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from csw_ner.corpus.reading import SAMPLE, read_corpus
from csw_ner.corpus.scoring import score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.significance import Comparison, compare
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.int8 import quantized
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.trained import OnnxMember
from csw_ner.tagging.tagger import Tagger, load, model_of

_SAMPLE_SENTENCES = 30


@protecting_inputs()
def export(
    model: Tagger | StrPath,
    out: StrPath,
    *,
    format: Literal["onnx", "transformers"] = "onnx",
    int8: bool = False,
    force: bool = False,
) -> None:
    """Write a model for another runtime.

    Args:
        model: A tagger, or anything that `load` opens.
        out: The folder to write, which `load` opens too.
        format: `onnx` tags with no TensorFlow. `transformers` is for a model of the recipe `xlmr`, less its CRF.
        int8: For `onnx`, round the weights of transformers to 8 bits, which makes them smaller and faster.
        force: Replace an earlier export at `out`.

    Example:
        csw_ner.export("model", "quick-model", int8=True)
    """
    if format not in ("onnx", "transformers") or (int8 and format != "onnx"):
        raise InputError("The format is onnx or transformers, and only onnx has --int8.")
    source = model_of(model if isinstance(model, Tagger) else load(model))
    if format == "transformers":
        _write_for_transformers(source, out, force)
    else:
        MODEL_FORMAT.check_target(out, force=force)
        exported = source.with_each(lambda model: _in_onnx(model, int8))
        if int8 and not any(member.is_quantized for model in exported.models for member in model.members):
            raise InputError("--int8 is for transformers, and this model has none. Leave it out.")
        exported.save(out, force=force)


def export_cost(original: Tagger, exported: Tagger, gold: Sequence[Sentence]) -> tuple[float, float, Comparison]:
    """Return F1 before and after, and the change. Both run as graphs, so that no TensorFlow is needed."""
    before, after = (Tagger(model_of(tagger).with_each(_in_onnx)).predict(gold) for tagger in (original, exported))
    return score(gold, before).f1, score(gold, after).f1, compare(gold, after, before)


def _write_for_transformers(model: Model, out: StrPath, force: bool) -> None:
    model.check_is_single("exported to transformers")
    member, kind = model.members[0], kind_of(model.members[0].config)
    is_alone = len(model.members) == 1 and not model.decoder.learns
    if not (is_alone and kind.to_transformers):
        lost = f"a {member.config.network} network" if is_alone else "an ensemble or a stacked decoder"
        raise InputError(f"transformers has no place for {lost}. Use --format onnx, or the recipe xlmr.")
    kind.part("to_transformers")(member, model.decoder.outside_bias, model.casing, model.card_at(out), out, force)


def _in_onnx(model: Model, int8: bool = False) -> Model:
    members = [member.in_onnx() for member in model.members]
    if int8:
        sample = model.prepare(read_corpus(SAMPLE / "train.conll")[:_SAMPLE_SENTENCES])
        members = [member if member.is_quantized else _in_int8(member, sample) for member in members]
    is_same = not int8 and all(member.runtime == "onnx" for member in model.members)
    return model if is_same else model.changed(members=members)


def _in_int8(member: OnnxMember, sample: Inputs) -> OnnxMember:
    features = member.featurizer.encode(sample)
    return replace(member, arrays=quantized(member.graph(), features.batch(np.arange(len(features.lengths)))))
