"""The result of a comparison, and how it is gathered from a port's arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from csw_ner.corpus.scoring import score
from csw_ner.corpus.sentence import Sentence
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.ports.diagnosis import diagnose, worst_words
from csw_ner.ports.gaps import Gaps, difference
from csw_ner.ports.matching import Matching
from csw_ner.ports.report import format_ports
from csw_ner.ports.sides import member_prefixes
from csw_ner.ports.stages import Run
from csw_ner.ports.training import TrainingComparison


@dataclass(frozen=True)
class PortComparison:
    """Where two implementations of a model differ. Printing it gives a report.

    Attributes:
        max_abs_diff: For each stage that was compared, in order. The gaps of a loss and of gradients are relative.
        first_departure: The first stage that differs by more than the tolerance, or than rounding explains. After the
            stages come `loss`, and `gradient.` or `update.` with a weight's name.
        tag_agreement: The share of equal tags, or None if the other side lacks the stage that they are decoded from.
        f1: Of each side, if the corpus has labels.
        tokens_per_second: Of each side's forward pass.
        training: How the two train, if steps were asked for.
        matched: The name of each of your arrays that was compared, with that of our stage.
        hint: How the first departure differs, in a sentence or two.
        worst_words: Where it differs most: each word among its neighbours, with the difference.
        not_compared: Our stages for which the port has no array.
        loaded: From `check_module`, the name of each of your parameters, with that of the weight that it was given.
        notes: What else you should know, though it is no fault.

    Example:
        compare_ports("model", "dev.conll").max_abs_diff["emissions"]
    """

    max_abs_diff: dict[str, float]
    first_departure: str | None = None
    tag_agreement: float | None = None
    f1: dict[str, float] = field(default_factory=dict)
    tokens_per_second: dict[str, float] = field(default_factory=dict)
    training: TrainingComparison | None = None
    matched: dict[str, str] = field(default_factory=dict)
    hint: str | None = None
    worst_words: list[tuple[str, float]] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    loaded: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner ports compare --json` prints."""
        return {name: value for name, value in asdict(self).items() if name != "training" or value}

    def __str__(self) -> str:
        return format_ports(self)


def compare_stages(matching: Matching, gaps: Gaps) -> PortComparison:
    """Add the matched stages' differences to `gaps`, and explain the first that departs."""
    found = dict(matching.found)
    for run in dict.fromkeys(stage.run for stage in found):
        own = {stage.name: counterpart for stage, counterpart in found.items() if stage.run is run}
        ours, theirs = {n: c.stage.rows for n, c in own.items()}, {n: c.aligned for n, c in own.items()}
        # A user's own network may have been written for float32 alone.
        gaps.add(ours, theirs, partial(_in_float64, run) if kind_of(run.sides.member.config).twin else None)
    departure: dict[str, Any] = {}
    if first := next((stage for stage in found if stage.name in gaps.departures), None):
        counterpart, hint = diagnose(matching, first)
        found[stage := counterpart.stage] = counterpart
        gaps.largest[stage.name] = max(gaps.largest[stage.name], difference(stage.rows, counterpart.aligned))
        departure = {"first_departure": stage.name, "hint": hint, "worst_words": worst_words(counterpart)}
    matched: dict[str, str] = {}
    for stage, counterpart in found.items():
        matched.setdefault(counterpart.name, stage.name)
    missing = [stage.name for stage in matching.candidates if stage.name not in gaps.largest]
    return PortComparison(dict(gaps.largest), matched=matched, not_compared=missing, **departure)


def _in_float64(run: Run) -> tuple[Batch, None]:
    return run.sides.named(run.arrays(exact=True)), None


def with_tags(
    found: PortComparison, model: Model, sentences: Sequence[Sentence], outputs: Mapping[str, Batch]
) -> PortComparison:
    """Add the share of equal tags and each side's F1. `outputs` has each side's stages."""
    decoder, lengths = model.decoder, np.array(list(map(len, sentences)))
    names = [prefix + decoder.stage for prefix in member_prefixes(model)]
    tagged = {
        side: decoder.label(sentences, decoder.emissions([{decoder.stage: stages[name]} for name in names], lengths))
        for side, stages in outputs.items()
        if all(name in stages and np.isfinite(stages[name]).all() for name in names)
    }
    tags = [np.array([tag for sentence in side for tag in sentence.tags or ()]) for side in tagged.values()]
    is_labelled = all(sentence.tags is not None for sentence in sentences)
    return replace(
        found,
        tag_agreement=float(np.mean(tags[0] == tags[1])) if len(tags) == 2 else None,
        f1={side: score(sentences, predicted).f1 for side, predicted in tagged.items()} if is_labelled else {},
    )
