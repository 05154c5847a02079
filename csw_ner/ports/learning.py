"""Whether a user's module would learn as ours does: its loss, its gradients and its optimizer's steps."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch

from csw_ner.networks.batching import Batch
from csw_ner.networks.schedule import Group
from csw_ner.ports.loading import Placement
from csw_ner.ports.sides import GRADIENT

# A ReLU that rounding sends the other way moves a small batch's gradient by up to a hundredth.
_GRADIENT_TOLERANCE = 0.02
_STEP_TOLERANCE = 0.003
_EPSILON = 1e-7

# The optimizers are given made-up gradients, for the first entries of each weight. Entry 0 has large ones. Entry 1 has
# none, so only weight decay moves it. The others have ever smaller ones, which show epsilon.
_SIZES = np.array([1, 0, *np.logspace(-1, -11, 31)], np.float32)
_START = np.eye(len(_SIZES), dtype=np.float32)[1]
_GRADIENTS = [np.float32(factor) * _SIZES for factor in (1, -0.5, 2, 0.25, 1, 4)]
_ADVICE = {
    "adam": "Ours is Adam, with betas of 0.9 and 0.999.",
    "nadam": "Ours is NAdam, with what PyTorch calls momentum_decay=1.",
    "rmsprop": "Ours is RMSprop, with what PyTorch calls alpha=0.9.",
}


class Fault(NamedTuple):
    name: str
    hint: str


def loss_scales(lengths: np.ndarray, is_by_sentence: bool) -> dict[str, float]:
    """Return each way to sum up the same terms, with the ratio of such a loss to ours."""
    counts = {"words": lengths.sum(), "sentences": len(lengths), "padded places": len(lengths) * lengths.max()}
    own = "sentences" if is_by_sentence else "words"
    ways = {"a sum": 1, **{f"a mean over {name}": count for name, count in counts.items()}}
    scales = {f"is {way}, and ours is a mean over {own}": float(counts[own] / count) for way, count in ways.items()}
    return scales | {"has the other sign": -1.0}


def explain_loss(ratio: float, scales: Mapping[str, float]) -> str:
    for way, scale in scales.items():
        if math.isclose(ratio, scale, rel_tol=1e-3):
            return f"It differs by a scale: your loss {way}."
    return f"The stages agree, but your loss is {ratio:.4g} times ours. See whether it counts padding or lacks a term."


def compare_gradients(placement: Placement, ours: Batch, loss: torch.Tensor) -> tuple[float, Fault | None]:
    """Return the widest relative gap, and the fault at the wrong weight that is nearest to the loss."""
    trained = {name: weight for name, weight in placement.parameters.items() if weight.requires_grad}
    found = torch.autograd.grad(loss, list(trained.values()), allow_unused=True) if loss.requires_grad else ()
    theirs = {name: gradient for name, gradient in zip(trained, found) if gradient is not None}
    # A gradient that should be zero, as that of attention's key bias, is held to the others'.
    least = 1e-3 * max(float(np.linalg.norm(gradient)) for gradient in ours.values())
    widest, fault = 0.0, None
    for layer in placement.layers:
        for weight, parameter, rows, convert in reversed([part for part in placement.parts(layer) if part[0] in ours]):
            wanted = convert(ours[weight])
            given = theirs[parameter].to_dense()[rows].numpy(force=True) if parameter in theirs else 0 * wanted
            gap = float(
                np.nan_to_num(np.linalg.norm(given - wanted) / max(float(np.linalg.norm(wanted)), least), nan=1)
            )
            widest = max(widest, gap)
            if gap > _GRADIENT_TOLERANCE:
                hint = _explain_gradient(f"{parameter}, in {layer.stage}", given, parameter in trained)
                fault = Fault(GRADIENT + placement.our_name(weight), hint)
    return widest, fault


def _explain_gradient(place: str, given: np.ndarray, is_trained: bool) -> str:
    if not is_trained:
        return f"The values agree, but {place} is frozen, and ours is trained."
    if not np.isfinite(given).all():
        return f"The values agree, but the gradient of {place} is NaN. Look for a division or a log under a mask."
    if not given.any():
        return f"The values agree, but no gradient reaches {place}. Look for a detach, a no_grad or .data after it."
    return f"The values agree, but the gradient of {place} differs. Look for a detach on one of the paths from it."


def compare_optimizer(
    placement: Placement, groups: Sequence[Group], optimizer: torch.optim.Optimizer
) -> tuple[Fault | None, list[str]]:
    """Return the first fault in the optimizer's steps, and what else differs. The optimizer is left as it was."""
    from csw_ner.networks.step import optimizer_path

    parts = [part[:2] for layer in placement.layers for part in placement.parts(layer)]
    paths = _their_paths(placement, optimizer)
    notes = []
    trained = {weight for group in groups for weight in group.weights}
    if frozen := [parameter for weight, parameter in parts if weight not in trained and paths[parameter][:, 0].any()]:
        notes.append(f"Your optimizer trains {', '.join(frozen[:3])}, and ours leaves such weights frozen.")
    if doubled := [name for name, path in paths.items() if "bias_hh" in name and path[:, 0].any()]:
        notes.append(f"Keras has one bias where an LSTM of PyTorch has two. Freeze {doubled[0]} and its like.")
    for group in groups:
        ours = optimizer_path(group, _START, _GRADIENTS)
        for weight, parameter in (part for part in parts if part[0] in group.weights):
            if hint := next(_explain_steps(group, parameter, ours, paths[parameter]), None):
                return Fault(f"update.{placement.our_name(weight)}", hint), notes
    return None, notes


def _their_paths(placement: Placement, optimizer: torch.optim.Optimizer) -> Batch:
    """Return the first entries of each parameter, after each step on the made-up gradients."""
    parameters, state = placement.parameters, deepcopy(optimizer.state_dict())
    before = {name: (weight.data.clone(), weight.grad) for name, weight in parameters.items() if weight.requires_grad}
    paths: dict[str, list[np.ndarray]] = {name: [] for name in parameters}

    def begun_with(values: np.ndarray, like: torch.Tensor) -> torch.Tensor:
        flat = torch.zeros(like.numel(), dtype=like.dtype, device=like.device)
        flat[: len(values)] = torch.tensor(values[: like.numel()])
        return flat.view(like.shape)

    try:
        optimizer.state.clear()
        for name in before:
            parameters[name].data.copy_(begun_with(_START, parameters[name]))
        for gradient in _GRADIENTS:
            for name in before:
                parameters[name].grad = begun_with(gradient, parameters[name])
            optimizer.step()
            for name, weight in parameters.items():
                first = weight.data.flatten()[: len(_SIZES)].numpy(force=True).copy()
                paths[name].append(first if name in before else _START[: len(first)])
    finally:
        optimizer.load_state_dict(state)
        for name, (values, own_gradient) in before.items():
            parameters[name].data.copy_(values)
            parameters[name].grad = own_gradient
    return {name: np.array(path) for name, path in paths.items()}


def _explain_steps(group: Group, parameter: str, ours: np.ndarray, theirs: np.ndarray) -> Iterator[str]:
    if not theirs[:, 0].any():
        yield f"The gradients agree, but your optimizer does not train {parameter}."
    steps = [np.diff(path[:, 0], prepend=0) for path in (ours, theirs)]
    scale = float(np.vdot(*steps) / np.vdot(steps[0], steps[0]))
    if np.abs(steps[1] / scale - steps[0]).max() > _STEP_TOLERANCE * np.abs(steps[0]).max():
        yield f"The gradients agree, but your optimizer has another momentum or formula. {_ADVICE[group.optimizer]}"
    if abs(scale - 1) > _STEP_TOLERANCE:
        rates = f"{scale:.3g} times ours, which is {group.learning_rate:g}"
        yield f"The gradients agree, but the steps of {parameter} differ by a scale: its learning rate is {rates}."
    if theirs.shape[1] > 1 and theirs[-1, 1] != 1:
        yield f"The gradients agree, but your optimizer has weight decay on {parameter}, and ours has none."
    if theirs.shape[1] == len(_SIZES):
        own, other = _half_step_at(ours[0]), _half_step_at(theirs[0])
        # With Keras's epsilon, PyTorch's Adam differs only in its first few hundred steps, and cannot do better.
        if not (0.4 < other / own < 2.5 or (group.optimizer == "adam" and 0.5 < other / _EPSILON < 2)):
            nearest = "3e-4, since Keras adds 1e-7 under the root" if group.optimizer == "rmsprop" else "1e-7"
            yield (
                f"The gradients agree, but your optimizer has another epsilon: it halves the step of a gradient of "
                f"{other:.0e}, and ours that of {own:.0e}. Give it eps={nearest}."
            )


def _half_step_at(first_step: np.ndarray) -> float:
    """Return the size of the gradient whose first step is half that of a large one."""
    shares = np.abs(first_step[2:] / first_step[0])
    return float(np.exp(np.interp(0.5, shares[::-1], np.log(_SIZES[:1:-1]))))
