"""Holding another implementation against Keras, stage by stage, in float32."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.features.batching import Batch
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.atomic import check_writable
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.networks.trained import TrainedMember
from csw_ner.ports.weights import member_prefixes
from csw_ner.progress import track
from csw_ner.runtime import use_exact_arithmetic
from csw_ner.saving.model import Model
from csw_ner.saving.source import open_model
from csw_ner.scoring.metrics import score

TOLERANCE = 1e-4

# In the file's order, not by length, so that batches hold real padding.
_SENTENCES_AT_ONCE = 16
_INPUT = "input."


@dataclass(frozen=True)
class PortComparison:
    max_abs_diff: dict[str, float]
    """For each stage, from the first to the last."""
    first_departure: str | None
    """The first stage that differs by more than the tolerance."""
    tag_agreement: float | None
    """None if the other side's activations lack the stage that tags are decoded from."""
    f1: dict[str, float]
    """Of each side, if the corpus has labels."""
    tokens_per_second: dict[str, float]


def _in_torch(member: TrainedMember) -> Callable[[Batch], Batch]:
    from csw_ner.ports.twins import run_twin, twin_of

    return partial(run_twin, twin_of(member))


def _in_onnx(member: TrainedMember) -> Callable[[Batch], Batch]:
    return partial(member.in_onnx().run, stages=None)


_PORTS = {"torch": _in_torch, "onnx": _in_onnx}


def compare_ports(
    model: StrPath,
    corpus: Corpus,
    *,
    against: Literal["torch", "onnx"] | None = None,
    activations: StrPath | None = None,
    tolerance: float = TOLERANCE,
) -> PortComparison:
    """Run a model in Keras and in another implementation, and report where they differ.

    Args:
        model: Anything that `load` opens.
        corpus: The sentences to run, labelled or not.
        against: The PyTorch twin, which is the default, or the ONNX graph.
        activations: In place of either, the stages of your own port, in a file shaped as that of `dump_stages`.
        tolerance: The difference past which a stage departs.

    Returns:
        The largest difference at each stage, the share of equal tags, and each side's F1 and speed.

    Example:
        compare_ports("model", "dev.conll", against="onnx").first_departure  # None
    """
    if against not in (None, *_PORTS) or (against and activations):
        raise InputError("Compare against one thing: torch, onnx or a file of activations.")
    loaded, sentences = _open(model, corpus)
    if activations is None:
        port = against or "torch"
        sides = {"keras": [partial(member.run, stages=None) for member in loaded.members]}
        return compare_runs(loaded, sentences, sides | {port: list(map(_PORTS[port], loaded.members))}, tolerance)
    theirs = {name: array for name, array in load_arrays(activations)[0].items() if not name.startswith(_INPUT)}
    stages = _all_stages(loaded, sentences)
    if not theirs:
        raise InputError(f"{activations} holds no stage.")
    for name, array in theirs.items():
        if name not in stages:
            raise InputError(f"{activations}: there is no stage '{name}'. {did_you_mean(name, stages)}")
        if array.shape != stages[name].shape:
            raise InputError(f"{activations}: {name} has the shape {array.shape}, not {stages[name].shape}.")
    differences = {name: _difference(array, theirs[name]) for name, array in stages.items() if name in theirs}
    return _summarize(loaded, sentences, differences, {"keras": stages, "yours": theirs}, {}, tolerance)


@protecting_inputs()
def dump_stages(model: StrPath, corpus: Corpus, out: StrPath) -> None:
    """Write every stage, and under `input.` the features, with a row for each word or subword in the corpus's order.

    Args:
        model: Anything that `load` opens.
        corpus: The sentences to run.
        out: The safetensors file to write.

    Example:
        dump_stages("model", "sample.conll", "stages.safetensors")
    """
    check_writable(out)
    loaded, sentences = _open(model, corpus)
    arrays = _all_stages(loaded, sentences)
    inputs = loaded.prepare(sentences)
    for prefix, member in zip(member_prefixes(loaded), loaded.members):
        features = member.featurizer.encode(inputs)
        batch = features.batch(np.arange(len(features.lengths)))
        arrays |= {f"{_INPUT}{prefix}{name}": array for name, array in batch.items()}
    save_arrays(out, arrays)


def compare_runs(
    model: Model,
    sentences: Sequence[Sentence],
    sides: dict[str, Sequence[Callable[[Batch], Batch]]],
    tolerance: float = TOLERANCE,
) -> PortComparison:
    """Compare two sides, each with a function for every member. Only one batch's stages are held at a time."""
    differences: dict[str, float] = {}
    seconds: dict[str, float] = defaultdict(float)
    decoded: dict[str, dict[str, list[np.ndarray]]] = {side: defaultdict(list) for side in sides}
    for member, prefix in enumerate(member_prefixes(model)):
        for number, batch in enumerate(_batches(model, member, sentences)):
            outputs = []
            for side, runs in sides.items():
                if number == 0:
                    runs[member](batch)  # compiling is not timed
                started = time.perf_counter()
                outputs.append(runs[member](batch))
                seconds[side] += time.perf_counter() - started
                decoded[side][prefix + model.decoder.stage].append(outputs[-1][model.decoder.stage])
            for name, array in outputs[1].items():
                difference = _difference(outputs[0][name], array)
                differences[prefix + name] = max(differences.get(prefix + name, 0.0), difference)
    speeds = {side: sum(map(len, sentences)) / taken for side, taken in seconds.items()}
    joined = {side: _joined(stages) for side, stages in decoded.items()}
    return _summarize(model, sentences, differences, joined, speeds, tolerance)


def _open(model: StrPath, corpus: Corpus) -> tuple[Model, list[Sentence]]:
    sentences = [sentence for sentence in as_sentences(corpus) if len(sentence)]
    if not sentences:
        raise InputError("There are no sentences to run the model on.")
    loaded = open_model(model, "float32")
    use_exact_arithmetic()
    return replace(loaded, members=[member.in_keras() for member in loaded.members]), sentences


def _batches(model: Model, member: int, sentences: Sequence[Sentence]) -> Iterator[Batch]:
    features = model.members[member].featurizer.encode(model.prepare(sentences))
    numbers = np.arange(len(features.lengths))
    for start in track(range(0, len(numbers), _SENTENCES_AT_ONCE), f"Member {member}"):
        yield features.batch(numbers[start : start + _SENTENCES_AT_ONCE])


def _all_stages(model: Model, sentences: Sequence[Sentence]) -> Batch:
    stages = defaultdict(list)
    for member, prefix in enumerate(member_prefixes(model)):
        for batch in _batches(model, member, sentences):
            for name, array in model.members[member].run(batch, None).items():
                stages[prefix + name].append(array)
    return _joined(stages)


def _joined(parts: dict[str, list[np.ndarray]]) -> Batch:
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


def _difference(first: np.ndarray, second: np.ndarray) -> float:
    """A NaN counts as the largest difference, since it would pass every comparison."""
    largest = float(np.finfo(np.float32).max)
    return float(np.nan_to_num(np.abs(first - second), nan=largest, posinf=largest).max())


def _summarize(
    model: Model,
    sentences: Sequence[Sentence],
    differences: dict[str, float],
    sides: dict[str, Batch],
    speeds: dict[str, float],
    tolerance: float,
) -> PortComparison:
    decoder, lengths = model.decoder, np.array(list(map(len, sentences)))
    names = [prefix + decoder.stage for prefix in member_prefixes(model)]
    tagged = {
        side: decoder.label(sentences, decoder.emissions([{decoder.stage: stages[name]} for name in names], lengths))
        for side, stages in sides.items()
        if all(name in stages for name in names)
    }
    tags = [np.array([tag for sentence in side for tag in sentence.tags or ()]) for side in tagged.values()]
    is_labelled = all(sentence.tags is not None for sentence in sentences)
    return PortComparison(
        max_abs_diff=differences,
        first_departure=next((name for name, value in differences.items() if value > tolerance), None),
        tag_agreement=float(np.mean(tags[0] == tags[1])) if len(tags) == 2 else None,
        f1={side: score(sentences, predicted).f1 for side, predicted in tagged.items()} if is_labelled else {},
        tokens_per_second=speeds,
    )
