"""Loading our weights into a user's PyTorch module, by their shapes and by the order in which it uses them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, permutations, product

import numpy as np
import torch
from torch import nn

from csw_ner.errors import InputError, did_you_mean
from csw_ner.networks.twin_names import flip, torch_name
from csw_ner.ports.matching import NEAR
from csw_ner.ports.stages import Run

Conversion = Callable[[np.ndarray], np.ndarray]

_BIAS = re.compile(r"bias|beta|shift|offset|^b(_|\d|$)|_b$", re.IGNORECASE)
_MOST_TRIES = 100


@dataclass(eq=False)
class Layer:
    """One of our matrices, tables or scales, with the bias that goes with it. Both names are Keras's."""

    weight: str
    bias: str | None
    stage: str
    shape: tuple[int, ...]
    """In PyTorch's layout."""

    @property
    def kind(self) -> str:
        is_table = self.weight.endswith("/embeddings") or (self.stage == "embeddings" and self.weight.count("/") == 1)
        return "lstm" if "lstm" in self.weight else "table" if is_table else "other"


@dataclass(eq=False)
class Slot:
    """The same in the user's module. `rows` is a part of it if it holds query, key and value in one."""

    weight: str
    bias: str | None
    shape: tuple[int, ...]
    owner: nn.Module
    rows: tuple[int | None, int | None] = (None, None)

    @property
    def kind(self) -> str:
        is_lstm = isinstance(self.owner, nn.RNNBase | nn.RNNCellBase)
        return "lstm" if is_lstm else "table" if isinstance(self.owner, nn.Embedding) else "other"

    def conversions(self, shape: tuple[int, ...]) -> list[Conversion]:
        """Return the ways in which a weight of this shape could lie here, the likeliest first."""
        ours, theirs = (tuple(size for size in sizes if size != 1) for sizes in (shape, self.shape))
        found: list[Conversion] = []
        if ours == theirs:
            found.append(lambda array: array)
        if self.kind == "table" and len(ours) == 2 and ours[1:] == theirs[1:] and ours[0] < theirs[0]:
            found.append(lambda table: np.pad(table, [(0, theirs[0] - ours[0]), (0, 0)]))
        # A bare parameter may be laid out as in Keras.
        if ours == theirs[::-1] and len(ours) > 1 and not type(self.owner).__module__.startswith("torch."):
            found.append(np.transpose)
        if len(ours) == 2 and len(theirs) == 3 and ours == (theirs[0], theirs[1] * theirs[2]):
            found.append(lambda matrix: matrix.reshape(theirs[0], theirs[2], theirs[1]).transpose(0, 2, 1))
        if len(ours) == 3 and theirs in ((ours[0], ours[2] * ours[1]), (ours[0], ours[2], ours[1])):
            found.append(lambda convolution: convolution.transpose(0, 2, 1))
        if len(ours) == 3 and theirs == (ours[0], ours[1] * ours[2]):  # as `unfold` lays out its windows
            found.append(lambda convolution: convolution)
        return found


class Placement:
    """Which of the module's parameters holds each of our weights."""

    def __init__(self, run: Run, module: nn.Module, used: Collection[str], names: Mapping[str, str]) -> None:
        self._member, self.parameters = run.sides.member, dict(module.named_parameters())
        self.layers = _layers_of(run)
        self._slots = list(_slots_of(module, used, {layer.shape for layer in self.layers}))
        self._used, self._last_arrangement = used, 0
        self._places: dict[Layer, tuple[Slot, int]] = {}
        """Each layer's slot, and the number of its conversion."""
        self._place_named(names)
        self._fixed = set(self._places)
        for is_strict in (True, False):
            for layer in self.layers:
                self._place_in_first_that_fits(layer, is_strict)
        if not self._places:
            raise InputError("No parameter of the module has the shape of any of the model's weights.")
        self.load(self.layers)

    def our_name(self, weight: str) -> str:
        """Return the name that `export_weights` gives a weight."""
        return torch_name(weight, self._member.featurizer.published_names())

    def parts(self, layer: Layer) -> Iterator[tuple[str, str, slice, Conversion]]:
        """Yield our weight's name, their parameter's, its rows, and the conversion from Keras's layout to those."""
        if layer not in self._places:
            return
        slot, number = self._places[layer]
        conversions = slot.conversions(layer.shape)
        convert, rows = conversions[min(number, len(conversions) - 1)], slice(*slot.rows)
        yield layer.weight, slot.weight, rows, lambda array: convert(flip(layer.weight, array)).reshape(slot.shape)
        if layer.bias and slot.bias:
            shape = self.parameters[slot.bias][rows].shape
            yield layer.bias, slot.bias, rows, lambda array: array.reshape(shape)

    def load(self, layers: Sequence[Layer]) -> None:
        for layer in (layer for layer in layers if layer in self._places):
            if bias := self._places[layer][0].bias:
                self.parameters[bias].data[slice(*self._places[layer][0].rows)] = 0  # unless we have one too
            for ours, theirs, rows, convert in self.parts(layer):
                self.parameters[theirs].data[rows] = torch.tensor(np.array(convert(self._member.arrays[ours])))

    def names(self) -> dict[str, str]:
        """Return each loaded parameter's name, with that of our weight."""
        given = defaultdict(list)
        for ours, theirs, *_ in (part for layer in self.layers for part in self.parts(layer)):
            given[theirs].append(self.our_name(ours))
        return {theirs: ", ".join(ours) for theirs, ours in given.items()}

    def lacking(self, stages: Collection[str]) -> str:
        """Say which weights of these stages found no parameter, if any."""
        missing = [layer for layer in self.layers if layer.stage in stages and layer not in self._places]
        if not missing:
            return ""
        taken = [slot for slot, _ in self._places.values()]
        spare = [f"{s.weight} {s.shape}" for s in self._slots if s not in taken and s.weight in self._used]
        wanted = ", ".join(f"{self.our_name(layer.weight)} {layer.shape}" for layer in missing)
        return f"Your module has no parameter of the right shape for {wanted}." + (
            f" These were left as they were: {', '.join(spare)}." if spare else ""
        )

    def settle(self, stage: str, rivals: Collection[str], distance: Callable[[], float]) -> bool:
        """Try other places for a stage's weights, among look-alikes of its own and of the `rivals`.

        Keep the arrangement under which the stage agrees, or comes much closer. Return whether it agrees.
        """
        if (first := distance()) < NEAR:
            return True
        free = [layer for layer in self.layers if layer not in self._fixed and layer.stage in {stage, *rivals}]
        shapes = dict.fromkeys(layer.shape for layer in free if layer.stage == stage)
        groups = [[layer for layer in free if layer.shape == shape] for shape in shapes]
        layers, before = [layer for group in groups for layer in group], dict(self._places)
        orders = product(*(islice(permutations(group), _MOST_TRIES) for group in groups))
        tries = [(sum(order, ()), number) for order in islice(orders, _MOST_TRIES) for number in (0, 1)]

        def arrangement(others: Sequence[Layer], number: int) -> dict[Layer, tuple[Slot, int]]:
            moved = {layer: before[other][0] for layer, other in zip(layers, others) if other in before}
            kept = {layer: place for layer, place in before.items() if layer not in layers}
            return kept | {k: (slot, min(number, len(slot.conversions(k.shape)) - 1)) for k, slot in moved.items()}

        best, seen = (first / 2, before), [before]
        # The blocks of a transformer are likely to be alike.
        for index in sorted(range(len(tries)), key=lambda index: index != self._last_arrangement):
            if (places := arrangement(*tries[index])) not in seen:
                seen.append(places)
                self._places = places
                self.load(layers)
                best = min(best, (distance(), places), key=lambda pair: pair[0])
                if best[0] < NEAR and best[1] is places:
                    self._last_arrangement = index
                    return True
        self._places = best[1]
        self.load(layers)
        return False

    def _place_named(self, names: Mapping[str, str]) -> None:
        layers = {self.our_name(layer.weight): layer for layer in self.layers}
        for theirs, ours in names.items():
            if ours not in layers:
                hint = did_you_mean(ours, layers)
                raise InputError(f"There is no weight '{ours}' to map, and a bias follows its weight. {hint}")
            slot = next((s for s in self._slots if s.weight == theirs and s.conversions(layers[ours].shape)), None)
            if slot is None:
                raise InputError(f"{theirs} cannot hold {ours}, which has the shape {layers[ours].shape}.")
            self._places[layers[ours]] = slot, 0

    def _place_in_first_that_fits(self, layer: Layer, is_strict: bool) -> None:
        taken = [slot for slot, _ in self._places.values()]
        for slot in self._slots if layer not in self._places else ():
            is_alike = (slot.kind, slot.shape) == (layer.kind, layer.shape) and slot.weight in self._used
            fits = slot.conversions(layer.shape) and (slot.kind != "table" or layer.kind == "table")
            if slot not in taken and (is_alike if is_strict else fits):
                self._places[layer] = slot, 0
                return


def _layers_of(run: Run) -> list[Layer]:
    """Return our layers in the order in which the network uses them."""
    arrays, layers = run.sides.member.arrays, []
    for name in run.sides.network.named_weights():
        if not name.endswith(("bias", "beta")):
            bias = name.replace("gamma", "beta") if name.endswith("gamma") else name.removesuffix("kernel") + "bias"
            layers.append(
                Layer(name, bias if bias in arrays else None, run.stage_of(name), flip(name, arrays[name]).shape)
            )
    return sorted(layers, key=lambda layer: [*run.stages, "loss"].index(layer.stage))


def _slots_of(module: nn.Module, used: Collection[str], shapes: Collection[tuple[int, ...]]) -> Iterator[Slot]:
    """Yield the module's weights, each with its bias, from the first that it uses. `shapes` are those of ours."""
    parameters = dict(module.named_parameters())
    biases = [name for name in parameters if _BIAS.search(name.rpartition(".")[2])]
    weights = [name for name in dict.fromkeys([*used, *parameters]) if name not in biases]
    for name in weights:
        path, _, leaf = name.rpartition(".")
        shape, owner = tuple(parameters[name].shape), module.get_submodule(path)
        fitting = [b for b in biases if b.rpartition(".")[0] == path and parameters[b].numel() in shape]
        is_standard = "weight" in leaf and type(owner).__module__.startswith("torch.")
        own = (b for b in fitting if not is_standard or b.rpartition(".")[2] == leaf.replace("weight", "bias"))
        bias = next(own, None)
        biases = [other for other in biases if other != bias]
        if len(shape) == 2 and shape[0] == 3 * shape[1] and shape not in shapes and (shape[1],) * 2 in shapes:
            width = shape[1]
            yield from (Slot(name, bias, (width, width), owner, (n * width, (n + 1) * width)) for n in range(3))
        else:
            yield Slot(name, bias, shape, owner)
