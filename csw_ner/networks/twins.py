"""Running and training a PyTorch twin, with optimizers that take the same steps as their Keras namesakes."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from csw_ner.networks.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.network import Group, Network
from csw_ner.networks.step import rate_ratios
from csw_ner.networks.twin_names import from_torch_layout, to_torch_layout, torch_name
from csw_ner.runtime import chosen_device, thread_count


def twin_of(member: Network, arrays: Batch, example: Batch) -> Any:
    """Build the twin in evaluation mode, and in the precision of `arrays`.

    A weight that either side lacks is an error.
    """
    torch.set_num_threads(thread_count())
    twin = kind_of(member.config).part("twin")(member.config, member.labels, member.featurizer, example)
    weights = {name: torch.tensor(array) for name, array in to_torch_layout(arrays, member.featurizer).items()}
    twin.to(next(iter(weights.values())).dtype).load_state_dict(weights)
    return twin.eval()


def exact_device() -> str:
    """Choose PyTorch's device, and make float32 mean float32 there and a seed fix the result, as Keras does."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    accelerator = torch.accelerator.current_accelerator()
    if chosen_device() == "cpu" or accelerator is None or not torch.accelerator.is_available():
        return "cpu"
    if accelerator.type == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        # Under warn_only, the fused kernels of attention would stay nondeterministic.
        torch.backends.cuda.enable_flash_sdp(False)
        torch.backends.cuda.enable_mem_efficient_sdp(False)
        torch.backends.cuda.enable_cudnn_sdp(False)
    return accelerator.type


def describe_torch() -> dict[str, str]:
    device = exact_device()
    return {"torch": torch.__version__, "torch_device": torch.cuda.get_device_name() if device == "cuda" else device}


def to_tensors(batch: Batch, twin: Any) -> dict[str, torch.Tensor]:
    like = next(twin.parameters())
    types = {"i": torch.int64, "f": like.dtype, "b": torch.bool}
    return {name: torch.from_numpy(array).to(like.device, types[array.dtype.kind]) for name, array in batch.items()}


def run_twin(twin: Any, batch: Batch) -> Batch:
    with torch.inference_mode():
        return {name: value.numpy(force=True) for name, value in twin(to_tensors(batch, twin)).items()}


def differentiate_twin(twin: Any, batch: Batch) -> tuple[Batch, np.ndarray, Batch]:
    """Return the stages, the loss, and the gradient of each weight that is trained."""
    tensors = to_tensors(batch, twin)
    stages = twin(tensors)
    loss = twin.loss(tensors, stages)
    weights = {name: weight for name, weight in twin.named_parameters() if weight.requires_grad}
    gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
    return (
        {name: value.numpy(force=True) for name, value in stages.items()},
        loss.numpy(force=True),
        {name: gradient.numpy(force=True) for name, gradient in zip(weights, gradients)},
    )


Settings = dict[str, Any]
"""What `get_config` gives for the Keras optimizer."""


class Adam(torch.optim.Adam):
    """Keras adds epsilon before it corrects the variance's bias, and PyTorch after."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        super().__init__(weights, betas=(settings["beta_1"], settings["beta_2"]), fused=True)
        self._epsilon = settings["epsilon"]

    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        taken = float(self.state[group["params"][0]].get("step", 0))
        group["eps"] = self._epsilon / math.sqrt(1 - group["betas"][1] ** (taken + 1))
        super().step()


class Nadam(torch.optim.NAdam):
    """Keras's momentum rises with 0.96 to the power of the step. PyTorch's default is 250 times as slow."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        betas = settings["beta_1"], settings["beta_2"]
        super().__init__(weights, betas=betas, eps=settings["epsilon"], momentum_decay=1.0, foreach=True)


class RMSprop(torch.optim.Optimizer):
    """Keras adds epsilon under the square root, which PyTorch's own cannot do."""

    def __init__(self, weights: Iterable[torch.Tensor], settings: Settings) -> None:
        super().__init__(weights, {"lr": 0.0, "rho": settings["rho"], "eps": settings["epsilon"]})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            mean_square = self.state[weight].setdefault("mean_square", torch.zeros_like(weight))
            mean_square.lerp_(weight.grad.square(), 1 - group["rho"])
            weight.addcdiv_(weight.grad, (mean_square + group["eps"]).sqrt_(), value=-group["lr"])


OPTIMIZERS: dict[str, Callable[[Iterable[torch.Tensor], Settings], torch.optim.Optimizer]] = {
    "FusedAdam": Adam,
    "Nadam": Nadam,
    "RMSprop": RMSprop,
}
"""By the name of the Keras class."""


class TwinTrainer:
    """The twin takes the network's weights as an epoch begins, and gives them back as it ends."""

    def __init__(self, network: Network, groups: list[Group], example: Batch, dropout: bool = True) -> None:
        self._network, self._first, self._ratios = network, groups[0].optimizer, rate_ratios(groups)
        self._device = exact_device()
        self.twin = twin_of(network, network.get_arrays(), example).to(self._device).train(dropout)
        for module in self.twin.modules():
            if type(module) is torch.nn.LSTM:
                module.train()  # it has no dropout, and cuDNN has no backward pass in evaluation mode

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
        """Return the trained weights, under Keras's names and in its layout."""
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
