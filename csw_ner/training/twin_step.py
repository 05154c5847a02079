"""Optimizer steps, in PyTorch. The Keras network gives the first weights, the optimizers and the schedule."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from csw_ner.features.batching import Batch
from csw_ner.networks.network import Group, Network
from csw_ner.runtime import uses_gpu
from csw_ner.training.step import rate_ratios
from csw_ner.twins.naming import from_torch_layout, to_torch_layout, torch_name
from csw_ner.twins.optimizers import OPTIMIZERS
from csw_ner.twins.running import to_tensors, twin_of


class TwinTrainer:
    """The twin takes the network's weights as an epoch begins, and gives them back as it ends."""

    def __init__(self, network: Network, groups: list[Group], example: Batch, dropout: bool = True) -> None:
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        self._network, self._first, self._ratios = network, groups[0].optimizer, rate_ratios(groups)
        self._device = "cuda" if uses_gpu() and torch.cuda.is_available() else "cpu"
        self.twin = twin_of(network, network.get_arrays(), example).to(self._device).train(dropout)

        names, published = (
            {id(w): name for name, w in network.named_weights().items()},
            network.featurizer.published_names(),
        )
        self._trained = {names[id(weight)]: weight for group in groups for weight in group.weights}
        parameters = {id(w): self.twin.get_parameter(torch_name(name, published)) for name, w in self._trained.items()}
        self._parameters = list(parameters.values())
        self._optimizers = [
            OPTIMIZERS[type(group.optimizer).__name__](
                [parameters[id(weight)] for weight in group.weights], group.optimizer.get_config()
            )
            for group in groups
        ]

    @contextmanager
    def epoch(self, seed: int) -> Iterator[None]:
        torch.manual_seed(seed)
        self.take_weights()
        yield
        for name, array in self.trained_weights().items():
            self._trained[name].assign(array)

    def step(self, batch: Batch, rate: float) -> float:
        tensors = to_tensors(batch, self.twin)
        with torch.autocast(self._device, torch.bfloat16, enabled=self._network.uses_bfloat16):
            stages = self.twin(tensors)
        loss = self.twin.loss(tensors, stages)
        loss.backward()
        self._update(rate)
        return float(loss.item())

    def apply(self, gradients: Batch, rate: float) -> None:
        """Take a step with gradients from elsewhere, under the twin's names."""
        for name, gradient in gradients.items():
            self.twin.get_parameter(name).grad = torch.tensor(gradient, device=self._device).contiguous()
        self._update(rate)

    def _update(self, rate: float) -> None:
        if clip_norm := self._network.config.clip_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, clip_norm, foreach=True)
        for optimizer, ratio in zip(self._optimizers, self._ratios):
            optimizer.param_groups[0]["lr"] = float(self._first.learning_rate) * ratio * rate
            optimizer.step()
        self.twin.zero_grad()

    def take_weights(self) -> None:
        arrays = to_torch_layout({name: w.numpy() for name, w in self._trained.items()}, self._network.featurizer)
        self.twin.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()}, strict=False)

    def trained_weights(self) -> Batch:
        """Under Keras's names, and in its layout."""
        arrays = {name: value.numpy(force=True) for name, value in self.twin.state_dict().items()}
        return {
            name: array.copy()
            for name, array in from_torch_layout(arrays, list(self._trained), self._network.featurizer).items()
        }

    def optimizer_state(self) -> Batch:
        return {
            f"{number}/{weight}/{name}": value.numpy(force=True)
            for number, optimizer in enumerate(self._optimizers)
            for weight, state in optimizer.state_dict()["state"].items()
            for name, value in state.items()
        } | {"learning_rate": self._first.learning_rate.numpy()}

    def restore_optimizers(self, state: Batch) -> None:
        self._first.learning_rate = state.pop("learning_rate")
        saved = [optimizer.state_dict() for optimizer in self._optimizers]
        for key, array in state.items():
            number, weight, name = key.split("/")
            saved[int(number)]["state"].setdefault(int(weight), {})[name] = torch.tensor(array)
        for optimizer, own in zip(self._optimizers, saved):
            optimizer.load_state_dict(own)
