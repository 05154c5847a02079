"""A model's stages and gradients in a file, and the same from a port of the user's own."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.atomic import check_writable
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.ports.gaps import Gaps, gradient_scales, loss_scale
from csw_ner.ports.matching import Matching
from csw_ner.ports.result import PortComparison, compare_stages, with_tags
from csw_ner.ports.sides import GRADIENT, LOSS, Sides, open_sides, with_known_types
from csw_ner.ports.stages import Run

logger = logging.getLogger(__name__)

_PACKED, _PADDED = "input.", "padded."
_MOST_WORDS_FOR_GRADIENTS = 2000


@protecting_inputs()
def dump_stages(model: StrPath, corpus: Corpus, out: StrPath, *, gradients: bool = False) -> None:
    """Write every stage, with a row for each word or subword in the corpus's order.

    The features are there too: packed under `input.`, and padded under `padded.`.

    Args:
        model: Anything that `load` opens.
        corpus: The sentences to run.
        out: The safetensors file to write.
        gradients: Also write the `loss` of the whole labelled corpus as one batch, with dropout off, and under
            `gradient.` its gradient for each trained weight, named and laid out as in `export_weights`.

    Example:
        dump_stages("model", "sample.conll", "stages.safetensors")
    """
    check_writable(out)
    loaded, members, sentences = open_sides(model, corpus)
    arrays = _gradients(loaded, members, sentences) if gradients else {}
    for sides in members:
        run, batch = Run(loaded, sides, sentences), _one_batch(loaded, sides, sentences, labelled=gradients)
        arrays |= sides.named(run.arrays())
        arrays |= {_PACKED + name: array for name, array in sides.named(batch).items()}
        if run.can_be_padded:
            arrays |= {_PADDED + name: array for name, array in sides.named(run.padded(batch)).items()}
        else:
            logger.warning("A sentence is longer than the encoder's window, so the dump has no padded inputs.")
    save_arrays(out, arrays)


def compare_dump(
    model: Model,
    members: Sequence[Sides],
    sentences: Sequence[Sentence],
    path: StrPath,
    names: Mapping[str, str],
    gaps: Gaps,
) -> PortComparison:
    """Compare the stages in a port's file, and then any loss and gradients."""
    saved = {name: array for name, array in load_arrays(path)[0].items() if not name.startswith((_PACKED, _PADDED))}
    losses = {sides.prefix + LOSS for sides in members}
    gradients = {name: array for name, array in saved.items() if name in losses or name.startswith(GRADIENT)}
    arrays = {name: a.astype(np.float32) for name, a in saved.items() if name not in gradients and a.dtype.kind in "fV"}
    stages = [stage for sides in members for stage in Run(model, sides, sentences).stages.values()]
    matching = Matching(stages, arrays, names, is_trace=False)
    if not matching.found and not gradients:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in list(saved.items())[:5]) or "nothing"
        raise InputError(
            f"{path} holds no stage of these {len(sentences):,} sentences and {sum(map(len, sentences)):,} words. "
            f"It has {shapes}."
        )
    found = compare_stages(matching, gaps)
    if others := [name for name in arrays if name not in found.matched]:
        found = replace(found, notes=[f"These are none of our stages: {', '.join(others)}. --map can say otherwise."])
    if gradients:
        _compare_gradients(partial(_gradients, model, members, sentences), gradients, members, gaps)
        first = found.first_departure or next(iter(gaps.departures), None)
        hint = found.hint or (first and "No stage departs. Look at how the loss is averaged, and for a detach.")
        found = replace(found, max_abs_diff=gaps.largest, first_departure=first, hint=hint)
    theirs = {stage.name: counterpart.rows for stage, counterpart in matching.found.items()}
    return with_tags(found, model, sentences, {"keras": {stage.name: stage.rows for stage in stages}, "yours": theirs})


def _compare_gradients(compute: Callable[[bool], Batch], theirs: Batch, members: Sequence[Sides], gaps: Gaps) -> None:
    ours = compute(False)
    for name, array in theirs.items():
        if name not in ours:
            raise InputError(f"There is no gradient '{name}'. {did_you_mean(name, ours)}")
        if array.shape != ours[name].shape and not array.size == ours[name].size == 1:
            raise InputError(f"{name} has the shape {array.shape}, not {ours[name].shape}.")
    scales = {name: loss_scale(float(array)) for name, array in ours.items() if not name.startswith(GRADIENT)}
    scales |= gradient_scales({name: array for name, array in ours.items() if name.startswith(GRADIENT)})
    has_float64 = all(kind_of(sides.member.config).twin for sides in members)
    gaps.add(ours, theirs, (lambda: (compute(True), None)) if has_float64 else None, scales)


def _gradients(model: Model, members: Sequence[Sides], sentences: Sequence[Sentence], exact: bool = False) -> Batch:
    if (words := sum(map(len, sentences))) > _MOST_WORDS_FOR_GRADIENTS:
        raise InputError(
            f"Gradients are of the whole corpus as one batch, which may have {_MOST_WORDS_FOR_GRADIENTS:,} words. "
            f"This one has {words:,}."
        )
    arrays = {}
    for sides in members:
        _, loss, gradients = sides.loss_and_gradients(_one_batch(model, sides, sentences, labelled=True), exact=exact)
        arrays[sides.prefix + LOSS] = np.asarray(loss)
        arrays |= {GRADIENT + name: array for name, array in sides.named(gradients).items()}
    return arrays


def _one_batch(model: Model, sides: Sides, sentences: Sequence[Sentence], labelled: bool) -> Batch:
    inputs = model.prepare(with_known_types(model, sentences) if labelled else sentences)
    features = sides.member.featurizer.encode(inputs, model.labels if labelled else None)
    return features.batch(np.arange(len(features.lengths)))
