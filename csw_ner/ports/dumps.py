"""A model's stages and gradients in a file, and the same from a port of the user's own."""

from collections import defaultdict
from collections.abc import Sequence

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
from csw_ner.ports.sides import GRADIENT, LOSS, Sides, open_sides, with_known_types

_INPUT = "input."
_MOST_WORDS_FOR_GRADIENTS = 2000


@protecting_inputs()
def dump_stages(model: StrPath, corpus: Corpus, out: StrPath, *, gradients: bool = False) -> None:
    """Write every stage, and under `input.` the features, with a row for each word or subword in the corpus's order.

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
    arrays |= _stages(loaded, members, sentences)
    for sides in members:
        batch = _one_batch(loaded, sides, sentences, labelled=gradients)
        arrays |= {_INPUT + name: array for name, array in sides.named(batch).items()}
    save_arrays(out, arrays)


def compare_dump(
    model: Model, members: Sequence[Sides], sentences: Sequence[Sentence], path: StrPath, gaps: Gaps
) -> dict[str, Batch]:
    """Add the file's differences to `gaps`, and return both sides' arrays."""
    theirs = {name: array for name, array in load_arrays(path)[0].items() if not name.startswith(_INPUT)}
    if not theirs:
        raise InputError(f"{path} holds no stage.")
    has_gradients = any(name.endswith(LOSS) or name.startswith(GRADIENT) for name in theirs)

    def ours(exact: bool) -> Batch:
        stages = _stages(model, members, sentences, exact)
        return stages | (_gradients(model, members, sentences, exact) if has_gradients else {})

    arrays = ours(exact=False)
    for name, array in theirs.items():
        if name not in arrays:
            raise InputError(f"{path}: there is no stage '{name}'. {did_you_mean(name, arrays)}")
        if array.shape != arrays[name].shape and not array.size == arrays[name].size == 1:
            raise InputError(f"{path}: {name} has the shape {array.shape}, not {arrays[name].shape}.")
    scales = {name: loss_scale(float(array)) if name.endswith(LOSS) else 1.0 for name, array in arrays.items()}
    scales |= gradient_scales({name: array for name, array in arrays.items() if name.startswith(GRADIENT)})
    # A user's own network may have been written for float32 alone.
    has_float64 = all(kind_of(sides.member.config).twin for sides in members)
    gaps.add(arrays, theirs, (lambda: (ours(exact=True), None)) if has_float64 else None, scales)
    return {"keras": arrays, "yours": theirs}


def _stages(model: Model, members: Sequence[Sides], sentences: Sequence[Sentence], exact: bool = False) -> Batch:
    parts = defaultdict(list)
    for sides in members:
        for batch in sides.batches(model, sentences):
            for name, array in sides.named(
                sides.exact_stages(batch) if exact else sides.member.run(batch, None)
            ).items():
                parts[name].append(array)
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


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
