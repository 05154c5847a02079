"""Training both ports in step, to find the first place at which they part."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import count, islice
from typing import Literal

import numpy as np

from csw_ner.networks.batching import Batch
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.schedule import Group, Trainable
from csw_ner.networks.twin_names import gradients_in_torch_layout, torch_name
from csw_ner.ports.gaps import TOLERANCE, Gaps, difference, gradient_scales, loss_scale
from csw_ner.ports.sides import LOSS, Sides
from csw_ner.progress import track

_UPDATE_TOLERANCE = 1e-3

Kind = Literal["stage", "loss", "gradient", "update"]


@dataclass(frozen=True)
class Departure:
    """The first place at which the ports part.

    Attributes:
        step: Of the optimizer.
        kind: Whether they part in a `stage`, the `loss`, a weight's `gradient`, or its `update`.
        name: Of that stage or weight.
        cause: Where to look, in a sentence or two.

    Example:
        compare_ports("model", "dev.conll", steps=20).training.first_departure
    """

    step: int
    kind: Kind
    name: str
    cause: str


def first_steps(network: Trainable, inputs: Inputs, steps: int) -> tuple[list[Group], list[tuple[Batch, float]]]:
    """Return the last phase's groups, and each step's batch and share of the rate, as if it had only these steps."""
    phase = kind_of(network.config).part("schedule")(network, inputs).phases()[-1]
    plans = (phase.plan_epoch(network.config, np.random.default_rng(epoch)) for epoch in count())
    batches = islice((batch() for plan in plans for batch in plan), steps)
    return phase.groups, [(batch, phase.rate((number + 0.5) / steps)) for number, batch in enumerate(batches)]


def train_in_step(
    sides: Sides, inputs: Inputs, steps: int, tolerance: float | None
) -> tuple[dict[str, float], Departure | None]:
    """Train both ports together, and return the gradients' gaps and the first departure.

    Each step starts from equal weights, and both optimizers get Keras's gradients. So no gap is inherited.
    """
    from csw_ner.networks.step import differentiate
    from csw_ner.networks.twins import TwinNetwork, differentiate_twin, exact_device

    network, first = sides.network, None
    gradient_gaps: dict[str, float] = {}
    twin = TwinNetwork.of(sides.member, network.get_arrays(), exact_device())
    groups, plan = first_steps(network, inputs, steps)
    keras, torch = network.trainer(groups, plan[0][0], dropout=False), twin.trainer(groups, plan[0][0], dropout=False)
    torch.begin_epoch(0)
    for step, (batch, rate) in enumerate(track(plan, "Training in step"), 1):
        stages, loss, own_layout = differentiate(network, batch)
        gradients = gradients_in_torch_layout(own_layout, network.featurizer)
        theirs = differentiate_twin(twin.twin, batch)
        departure, gaps = _judge(sides, inputs, batch, step, (stages, loss, gradients), theirs, tolerance)
        gradient_gaps = {name: max(gap, gradient_gaps.get(name, 0.0)) for name, gap in gaps.items()}

        before = network.get_arrays(own_layout)
        keras.apply(own_layout, rate)
        torch.apply(own_layout, rate)
        after = network.get_arrays(own_layout)
        first = first or departure or _judge_update(sides, step, before, after, twin.get_arrays(own_layout))
        twin.assign(after.items())
        sides.weights_changed()
    return sides.named(gradient_gaps), first


Results = tuple[Batch, np.ndarray, Batch]
"""The stages, the loss and the gradients."""


def _judge(
    sides: Sides, inputs: Inputs, batch: Batch, step: int, ours: Results, theirs: Results, tolerance: float | None
) -> tuple[Departure | None, dict[str, float]]:
    from csw_ner.networks.twins import differentiate_twin

    exact = cache(lambda: (sides.loss_and_gradients(batch, exact=True), differentiate_twin(sides.exact_twin, batch)))
    stages, losses, gradients = Gaps(tolerance), Gaps(tolerance), Gaps(tolerance)
    stages.add(ours[0], theirs[0], lambda: (exact()[0][0], exact()[1][0]))
    losses.add(
        {LOSS: ours[1]},
        {LOSS: theirs[1]},
        lambda: ({LOSS: exact()[0][1]}, {LOSS: exact()[1][1]}),
        {LOSS: loss_scale(float(ours[1]))},
    )
    # A weight that the twin leaves untrained has a gradient of zero, and one that only it trains is Keras's zero.
    pair = [
        {name: np.zeros_like(a) for name, a in other[2].items()} | own[2]
        for own, other in ((ours, theirs), (theirs, ours))
    ]
    judged = None if ours[2].keys() != theirs[2].keys() else lambda: (exact()[0][2], exact()[1][2])
    gradients.add(pair[0], pair[1], judged, gradient_scales(pair[0]))

    def departure(kind: Kind, name: str, cause: str) -> tuple[Departure, dict[str, float]]:
        return Departure(step, kind, sides.prefix + name, cause), gradients.largest

    if stages.departures:
        return departure("stage", stages.departures[0], _stage_cause(sides, inputs, stages.departures[0]))
    if losses.departures:
        ratio = float(theirs[1]) / (float(ours[1]) or 1e-30)
        cause = f"Every stage agrees, but the twin's loss is {ratio:.4g} times Keras's. See how its terms are averaged."
        return departure("loss", LOSS, cause)
    if gradients.departures:
        worst = max(gradients.departures, key=gradients.largest.__getitem__)
        cause = (
            f"The loss agrees, but {len(gradients.departures)} gradients do not. Look for a frozen weight or a detach."
        )
        return departure("gradient", worst, cause)
    return None, gradients.largest


def _stage_cause(sides: Sides, inputs: Inputs, stage: str) -> str:
    """Say where to look for a stage's fault.

    A sentence alone has no padding and no neighbours, so a wrong mask does it no harm.
    """
    from csw_ner.networks.twins import run_twin

    alone = sides.member.featurizer.encode(replace(inputs, sentences=inputs.sentences[:1])).batch(np.arange(1))
    if difference(sides.exact_stages(alone)[stage], run_twin(sides.exact_twin, alone)[stage]) <= TOLERANCE:
        return "The stages before it agree, and so does this one for a sentence alone. Look at its mask or its padding."
    return "The stages before it agree. Look at this layer's formula, and at constants such as its epsilon."


def _judge_update(sides: Sides, step: int, before: Batch, ours: Batch, theirs: Batch) -> Departure | None:
    largest_step = max(difference(before[name], ours[name]) for name in before) or 1e-30
    # Each side rounds the sum of a weight and its step.
    gaps = {
        name: float(np.max(np.abs(ours[name] - theirs[name]) - 2 * np.spacing(np.abs(before[name])))) / largest_step
        for name in before
    }
    worst = max(gaps, key=gaps.__getitem__)
    if gaps[worst] <= _UPDATE_TOLERANCE:
        return None
    name = torch_name(worst, sides.member.featurizer.published_names())
    cause = "The gradients agree, but the optimizers take other steps. Look at epsilon, the rates and the clipping."
    return Departure(step, "update", sides.prefix + name, cause)
