"""Holding another implementation against Keras, stage by stage, in float32."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from csw_ner.corpus.reading import Corpus
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, require
from csw_ner.files.lines import StrPath
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.ports.diagnosis import diagnose, worst_words
from csw_ner.ports.dumps import compare_dump
from csw_ner.ports.gaps import Gaps
from csw_ner.ports.matching import Matching
from csw_ner.ports.result import PortComparison, with_tags
from csw_ner.ports.sides import SENTENCES_AT_ONCE, Sides, open_sides, with_known_types
from csw_ner.ports.stages import Run
from csw_ner.ports.training import compare_training
from csw_ner.progress import track


def compare_ports(
    model: StrPath,
    corpus: Corpus,
    *,
    against: Literal["torch", "onnx"] | None = None,
    activations: StrPath | None = None,
    names: Mapping[str, str] | None = None,
    tolerance: float | None = None,
    steps: int = 0,
) -> PortComparison:
    """Run a model in Keras and in another implementation, and report where they differ.

    Args:
        model: Anything that `load` opens.
        corpus: The sentences to run. Only `steps` and gradients need labels.
        against: The PyTorch twin, which is the default, or the ONNX graph.
        activations: In place of either, a safetensors file of your own port's arrays: any names, padded or packed.
        names: Your name for an array, with our stage's, where its values leave that in doubt.
        tolerance: The difference past which a stage departs. By default 1e-4, unless float64 shows it to be rounding.
        steps: Also train Keras and the twin for this many steps, with dropout off. The model's folder does not change.

    Returns:
        The largest difference at each stage, a hint at the first that departs, the share of equal tags, F1 and speed.

    Example:
        compare_ports("model", "dev.conll", against="onnx").first_departure  # None
    """
    if against not in (None, "torch", "onnx") or (against and activations):
        raise InputError("Compare against one thing: torch, onnx or a file of activations.")
    if steps < 0 or (steps and (activations or against == "onnx")):
        raise InputError("--steps takes a number above 0, and trains the PyTorch twin. It goes with no other side.")
    if not activations and against != "onnx":
        require("torch", "The PyTorch twin")
    if names and not activations:
        raise InputError("--map names the arrays of --activations.")
    loaded, members, sentences = open_sides(model, corpus)
    if activations is not None:
        return compare_dump(loaded, members, sentences, activations, names or {}, Gaps(tolerance))
    labelled = with_known_types(loaded, sentences) if steps else []
    found = _run_both(loaded, members, sentences, against or "torch", Gaps(tolerance))
    training = compare_training(model, loaded, members, labelled, steps, tolerance) if steps else None
    return replace(found, training=training)


def _run_both(
    model: Model, members: Sequence[Sides], sentences: Sequence[Sentence], port: str, gaps: Gaps
) -> PortComparison:
    """Run Keras beside the twin or the graph. Of the stages that are not decoded, only one batch's are held."""
    seconds: dict[str, float] = defaultdict(float)
    kept: dict[str, dict[str, list[np.ndarray]]] = {side: defaultdict(list) for side in ("keras", port)}
    found, names = PortComparison({}), dict[str, None]()
    for sides in members:
        runners = {side: _runner(sides, side) for side in kept}
        for start in track(range(0, len(sentences), SENTENCES_AT_ONCE), "Comparing"):
            run, outputs = Run(model, sides, sentences[start : start + SENTENCES_AT_ONCE]), []
            for side, runner in runners.items():
                if start == 0:
                    runner(run.batch)  # compiling is not timed
                batch, started = run.batch, time.perf_counter()
                stages = runner(batch)
                seconds[side] += time.perf_counter() - started
                kept[side][sides.prefix + model.decoder.stage].append(stages[model.decoder.stage])
                outputs.append(sides.named(stages))
            names |= dict.fromkeys(outputs[0])
            gaps.add(outputs[0], outputs[1], partial(_in_float64, sides, run.batch, port))
            if gaps.departures and gaps.departures[0] in outputs[1].keys() - {found.first_departure}:
                found = _explained(run, outputs[1], gaps.departures[0])
    found = replace(
        found,
        max_abs_diff=gaps.largest,
        first_departure=next(iter(gaps.departures), None),
        matched={name: name for name in gaps.largest},
        not_compared=[name for name in names if name not in gaps.largest],
        tokens_per_second={side: sum(map(len, sentences)) / taken for side, taken in seconds.items()},
    )
    joined = {side: {name: np.concatenate(parts) for name, parts in own.items()} for side, own in kept.items()}
    return with_tags(found, model, sentences, joined)


def _explained(run: Run, theirs: Batch, name: str) -> PortComparison:
    stage = run.stages[name.removeprefix(run.sides.prefix)]
    counterpart, hint = diagnose(Matching([stage], theirs, {name: name}, is_trace=False), stage)
    return PortComparison({}, name, hint=hint, worst_words=worst_words(counterpart))


def _runner(sides: Sides, port: str, exact: bool = False) -> Callable[[Batch], Batch]:
    if port != "torch":
        return partial((sides.member.in_onnx() if port == "onnx" else sides.member).run, stages=None)
    from csw_ner.networks.twins import run_twin

    return partial(run_twin, sides.exact_twin if exact else sides.twin)


def _in_float64(sides: Sides, batch: Batch, port: str) -> tuple[Batch, Batch | None]:
    theirs = sides.named(_runner(sides, port, exact=True)(batch)) if port == "torch" else None
    return sides.named(sides.exact_stages(batch)), theirs
