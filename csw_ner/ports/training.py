"""How the two ports train on the same batches, with dropout off."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.model.model import Model
from csw_ner.model.sources import open_model
from csw_ner.networks.meter import Meter
from csw_ner.networks.schedule import Trainable
from csw_ner.networks.trained import TrainedMember
from csw_ner.ports.gaps import difference, loss_scale
from csw_ner.ports.lockstep import Departure, first_steps, train_in_step
from csw_ner.ports.sides import Sides
from csw_ner.runtime import thread_count, use_exact_arithmetic
from csw_ner.workers import Outcome, Setup, Workers

FRAMEWORKS = ("keras", "torch")


@dataclass(frozen=True)
class TrainingComparison:
    """How the two ports train. In an ensemble, each name starts with its member's number.

    Attributes:
        losses: Each port's loss at each step, when it trains on its own.
        loss_gap: The largest gap between those, relative to the loss or to 0.1, whichever is larger.
        gradient_gap: For each weight, the largest gap between its gradients at equal weights, relative to their
            largest entry.
        first_departure: None if all that differs is rounding.
        seconds_per_step: The median for each port, summed over the members.
        megabytes: The memory that each port's steps take beyond the weights.

    Example:
        compare_ports("model", "dev.conll", steps=20).training.first_departure
    """

    losses: dict[str, list[float]]
    loss_gap: float
    gradient_gap: dict[str, float]
    first_departure: Departure | None
    seconds_per_step: dict[str, float]
    megabytes: dict[str, float]


def compare_training(
    name: StrPath,
    model: Model,
    members: Sequence[Sides],
    sentences: Sequence[Sentence],
    steps: int,
    tolerance: float | None,
) -> TrainingComparison:
    """Compare how the two ports train. This trains the networks of `members` further."""
    alone = {
        framework: _in_a_new_process(partial(_train_alone, name, sentences, steps, framework))
        for framework in FRAMEWORKS
    }
    losses: dict[str, list[float]] = {}
    gradient_gap: dict[str, float] = {}
    loss_gap, departures = 0.0, []
    for number, sides in enumerate(members):
        ours, theirs = (alone[framework]["losses"][number] for framework in FRAMEWORKS)
        losses |= {sides.prefix + "keras": ours, sides.prefix + "torch": theirs}
        loss_gap = max(loss_gap, *(difference(a, b, loss_scale(a)) for a, b in zip(ours, theirs)))
        gaps, departure = train_in_step(sides, model.prepare(sentences), steps, tolerance)
        gradient_gap |= gaps
        departures += [departure] if departure else []
    costs = ({framework: alone[framework][cost] for framework in FRAMEWORKS} for cost in ("seconds", "megabytes"))
    return TrainingComparison(
        losses, loss_gap, gradient_gap, min(departures, key=lambda d: d.step, default=None), *costs
    )


def _in_a_new_process(task: Any) -> Outcome:
    """Run a task in a new process, so that neither port's memory is counted as the other's."""
    with closing(Workers()) as workers:
        outcome = workers.run(task, Setup(threads=thread_count()))
    if outcome["status"] != "ok":
        raise InputError(f"Training failed: {outcome['reason']}")
    return outcome


def _train_alone(name: StrPath, sentences: Sequence[Sentence], steps: int, framework: str, _shared: None) -> Outcome:
    model, losses, seconds, megabytes = open_model(name, "float32"), [], 0.0, 0.0
    for member in model.members:
        network = _network_in(framework, member)
        groups, plan = first_steps(network, model.prepare(sentences), steps)
        trainer = network.trainer(groups, plan[0][0], dropout=False)
        trainer.begin_epoch(0)
        meter, own, times = Meter(), [], []
        for batch, rate in plan:
            with meter.measuring():
                own.append(trainer.step(batch, rate))
            times.append(meter.seconds)
        losses.append(own)
        seconds, megabytes = seconds + median(times[1:] or times), max(megabytes, meter.megabytes)
    return {"status": "ok", "losses": losses, "seconds": seconds, "megabytes": megabytes}


def _network_in(framework: str, member: TrainedMember) -> Trainable:
    if framework == "keras":
        use_exact_arithmetic()
        return member.in_keras().network
    from csw_ner.networks.twins import TwinNetwork, exact_device

    return TwinNetwork.of(member, member.arrays, exact_device())
