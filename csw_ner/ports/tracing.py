"""Running a user's PyTorch module, and keeping what it computes on the way."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from csw_ner.networks.batching import Batch

Call = Callable[[Any, dict[str, Any]], Any]


class Trace(TorchFunctionMode):
    """One call of a module. It sees every operation, so a stage need not be the output of a submodule.

    A submodule's output has that submodule's name. Any other tensor is named as in `encoder.relu()`.
    """

    def __init__(self, module: torch.nn.Module, call: Call, batch: Batch, is_wanted: Callable[[Any], bool]) -> None:
        super().__init__()
        self._is_wanted, self._path = is_wanted, [""]
        self._parameters = {id(parameter): name for name, parameter in module.named_parameters()}
        self._kept: list[tuple[str, torch.Tensor, np.ndarray]] = []
        self._places: dict[int, int] = {}
        self.used: dict[str, None] = {}
        """The names of the parameters that were used, in the order of their first use."""
        like = next(module.parameters())
        tensors = {name: torch.tensor(array, device=like.device) for name, array in batch.items()}
        tensors = {name: tensor.to(like) if tensor.is_floating_point() else tensor for name, tensor in tensors.items()}
        with ExitStack() as hooks, self:
            for name, part in list(module.named_modules())[1:]:
                hooks.enter_context(part.register_forward_pre_hook(partial(self._enter, name)))
                hooks.enter_context(part.register_forward_hook(self._leave))
            returned = [tensor for tensor in _tensors_in(call(module, tensors)) if tensor.is_floating_point()]
        for tensor in returned:
            self._keep("output", tensor)
        self.tensors: dict[str, torch.Tensor] = {}
        self.arrays: Batch = {}
        seen: Counter[str] = Counter()
        for name, tensor, array in self._kept:
            seen[name] += 1
            unique = name if seen[name] == 1 else f"{name} #{seen[name]}"
            self.tensors[unique], self.arrays[unique] = tensor, array
        names = list(self.arrays)
        self.returned = [names[self._places[id(tensor)]] for tensor in returned if id(tensor) in self._places]
        self.loss = next((tensor for tensor in returned if tensor.ndim == 0), None)

    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        result = function(*arguments, **(options or {}))
        if made := list(_tensors_in(result)):
            given = map(id, _tensors_in([arguments, options]))
            self.used |= {self._parameters[key]: None for key in given if key in self._parameters}
        for tensor in made:
            operation = getattr(function, "__name__", "operation").strip("_")
            self._keep(f"{self._path[-1]}.{operation}()".lstrip("."), tensor)
        return result

    def _keep(self, name: str, tensor: torch.Tensor) -> None:
        """Copy the values, since an operation in place may change them later."""
        if not (tensor.is_floating_point() and self._is_wanted(tuple(tensor.shape))):
            return
        array = tensor.detach().float().numpy(force=True)
        place = self._places.get(id(tensor))
        if place is None or not np.array_equal(self._kept[place][2], array, equal_nan=True):
            self._places[id(tensor)] = len(self._kept)
            self._kept.append((name, tensor, array.copy()))

    def _enter(self, name: str, _module: Any, _arguments: Any) -> None:
        self._path.append(name)

    def _leave(self, _module: Any, _arguments: Any, output: Any) -> None:
        name = self._path.pop()
        for place in (self._places[id(tensor)] for tensor in _tensors_in(output) if id(tensor) in self._places):
            if self._kept[place][0].startswith(f"{name}."):  # not what merely passed through, as in dropout
                self._kept[place] = name, *self._kept[place][1:]


def _tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)
