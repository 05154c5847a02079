"""Holding another implementation against Keras, stage by stage, in float32."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.scoring import score
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, require
from csw_ner.files.lines import StrPath
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.ports.dumps import compare_dump
from csw_ner.ports.gaps import Gaps
from csw_ner.ports.sides import Sides, member_prefixes, open_sides, with_known_types
from csw_ner.ports.training import TrainingComparison, compare_training


@dataclass(frozen=True)
class PortComparison:
    """Where two implementations of a model differ.

    Attributes:
        max_abs_diff: For each stage, from the first to the last. The gaps of a user's loss and gradients are relative.
        first_departure: The first stage that differs by more than the tolerance, or than rounding explains.
        tag_agreement: The share of equal tags, or None if the other side lacks the stage that they are decoded from.
        f1: Of each side, if the corpus has labels.
        tokens_per_second: Of each side's forward pass.
        training: How the two train, if steps were asked for.

    Example:
        compare_ports("model", "dev.conll").max_abs_diff["emissions"]
    """

    max_abs_diff: dict[str, float]
    first_departure: str | None
    tag_agreement: float | None
    f1: dict[str, float]
    tokens_per_second: dict[str, float]
    training: TrainingComparison | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner ports compare --json` prints."""
        return {name: value for name, value in asdict(self).items() if name != "training" or value}


def compare_ports(
    model: StrPath,
    corpus: Corpus,
    *,
    against: Literal["torch", "onnx"] | None = None,
    activations: StrPath | None = None,
    tolerance: float | None = None,
    steps: int = 0,
) -> PortComparison:
    """Run a model in Keras and in another implementation, and report where they differ.

    Args:
        model: Anything that `load` opens.
        corpus: The sentences to run. Only `steps` and gradients need labels.
        against: The PyTorch twin, which is the default, or the ONNX graph.
        activations: In place of either, the stages of your own port, in a file shaped as that of `dump_stages`.
        tolerance: The difference past which a stage departs. By default 1e-4, unless float64 shows it to be rounding.
        steps: Also train Keras and the twin for this many steps, with dropout off. The model's folder does not change.

    Returns:
        The largest difference at each stage, the share of equal tags, and each side's F1 and speed.

    Example:
        compare_ports("model", "dev.conll", against="onnx").first_departure  # None
    """
    if against not in (None, "torch", "onnx") or (against and activations):
        raise InputError("Compare against one thing: torch, onnx or a file of activations.")
    if steps < 0 or (steps and (activations or against == "onnx")):
        raise InputError("--steps takes a number above 0, and trains the PyTorch twin. It goes with no other side.")
    if not activations and against != "onnx":
        require("torch", "The PyTorch twin")
    loaded, members, sentences = open_sides(model, corpus)
    labelled = with_known_types(loaded, sentences) if steps else []
    gaps, speeds = Gaps(tolerance), dict[str, float]()
    if activations is None:
        outputs, speeds = _run_both(loaded, members, sentences, against or "torch", gaps)
    else:
        outputs = compare_dump(loaded, members, sentences, activations, gaps)
    tagged = _decoded(loaded, sentences, outputs)
    tags = [np.array([tag for sentence in side for tag in sentence.tags or ()]) for side in tagged.values()]
    is_labelled = all(sentence.tags is not None for sentence in sentences)
    return PortComparison(
        max_abs_diff=gaps.largest,
        first_departure=next(iter(gaps.departures), None),
        tag_agreement=float(np.mean(tags[0] == tags[1])) if len(tags) == 2 else None,
        f1={side: score(sentences, predicted).f1 for side, predicted in tagged.items()} if is_labelled else {},
        tokens_per_second=speeds,
        training=compare_training(model, loaded, members, labelled, steps, tolerance) if steps else None,
    )


def _run_both(
    model: Model, members: Sequence[Sides], sentences: Sequence[Sentence], port: str, gaps: Gaps
) -> tuple[dict[str, Batch], dict[str, float]]:
    """Return each side's stages that are decoded, and its speed. Only one batch's other stages are held at a time."""
    seconds: dict[str, float] = defaultdict(float)
    kept: dict[str, dict[str, list[np.ndarray]]] = {side: defaultdict(list) for side in ("keras", port)}
    for sides in members:
        runs = {side: _runner(sides, side) for side in kept}
        for number, batch in enumerate(sides.batches(model, sentences)):
            outputs = []
            for side, run in runs.items():
                if number == 0:
                    run(batch)  # compiling is not timed
                started = time.perf_counter()
                stages = run(batch)
                seconds[side] += time.perf_counter() - started
                kept[side][sides.prefix + model.decoder.stage].append(stages[model.decoder.stage])
                outputs.append(sides.named(stages))
            gaps.add(outputs[0], outputs[1], partial(_in_float64, sides, batch, port))
    joined = {side: {name: np.concatenate(parts) for name, parts in own.items()} for side, own in kept.items()}
    return joined, {side: sum(map(len, sentences)) / taken for side, taken in seconds.items()}


def _runner(sides: Sides, port: str, exact: bool = False) -> Callable[[Batch], Batch]:
    if port != "torch":
        return partial((sides.member.in_onnx() if port == "onnx" else sides.member).run, stages=None)
    from csw_ner.networks.twins import run_twin

    return partial(run_twin, sides.exact_twin if exact else sides.twin)


def _in_float64(sides: Sides, batch: Batch, port: str) -> tuple[Batch, Batch | None]:
    theirs = sides.named(_runner(sides, port, exact=True)(batch)) if port == "torch" else None
    return sides.named(sides.exact_stages(batch)), theirs


def _decoded(model: Model, sentences: Sequence[Sentence], outputs: dict[str, Batch]) -> dict[str, list[Sentence]]:
    decoder, lengths = model.decoder, np.array(list(map(len, sentences)))
    names = [prefix + decoder.stage for prefix in member_prefixes(model)]
    return {
        side: decoder.label(sentences, decoder.emissions([{decoder.stage: stages[name]} for name in names], lengths))
        for side, stages in outputs.items()
        if all(name in stages for name in names)
    }
