"""Running and training a PyTorch twin, with optimizers that take the same steps as their Keras namesakes."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
import torch

from csw_ner.corpus.labels import Labels
from csw_ner.errors import InputError
from csw_ner.files.arrays import check_weights
from csw_ner.networks.batching import Batch, Features, map_words
from csw_ner.networks.encoders.architectures import SUBWORDS
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import MemberTask, example_batch
from csw_ner.networks.schedule import TAGGING_BATCH_SIZE, Group, Hooks
from csw_ner.networks.trained import TrainedMember
from csw_ner.networks.twin_names import flip, keras_name
from csw_ner.resources.collection import Resources
from csw_ner.runtime import chosen_device, has_fast_bfloat16, thread_count


class TwinNetwork:
    """A twin as training sees it, with its weights named and laid out as in Keras. It needs no TensorFlow."""

    def __init__(
        self, config: Any, labels: Labels, featurizer: Any, precision: str, example: Batch, device: str = "cpu"
    ) -> None:
        torch.set_num_threads(thread_count())
        self.config, self.labels, self.featurizer, self.device = config, labels, featurizer, device
        self.uses_bfloat16 = not config.runs_best_on_one_thread and _wants_bfloat16(precision, device)
        self.twin = kind_of(config).part("twin")(config, labels, featurizer, example).to(device).eval()
        published = {theirs: ours for ours, theirs in featurizer.published_names().items()}
        self.weights: dict[str, torch.nn.Parameter] = {}
        for name, weight in self.twin.named_parameters():
            if "bias_hh" in name:
                weight.data.zero_()  # Keras has one bias
            else:
                is_embedding = isinstance(self.twin.get_submodule(name.rpartition(".")[0]), torch.nn.Embedding)
                self.weights[published.get(name) or keras_name(name, is_embedding)] = weight

    @classmethod
    def for_training(cls, task: MemberTask, featurizer: Any) -> Self:
        example = example_batch(featurizer, task.train.resources)
        return cls(task.config, task.labels, featurizer, task.precision, example, exact_device())

    @classmethod
    def of(cls, member: TrainedMember, arrays: Batch, device: str = "cpu") -> Self:
        """Return the member's twin in float32, with these weights. A weight that either side lacks is an error."""
        network = cls(member.config, member.labels, member.featurizer, "float32", member.example, device)
        check_weights(network.shapes(), arrays)
        network.assign(arrays.items())
        return network

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: flip(name, np.broadcast_to(0, weight.shape)).shape for name, weight in self.weights.items()}

    def trained_names(self) -> list[str]:
        return [name for name, weight in self.weights.items() if weight.requires_grad]

    def get_arrays(self, names: Iterable[str] | None = None) -> Batch:
        weights = self.weights if names is None else {name: self.weights[name] for name in names}
        return {
            name: np.array(flip(name, weight.numpy(force=True)), order="C", copy=weight.requires_grad or None)
            for name, weight in weights.items()
        }

    def assign(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        for name, array in arrays:
            with warnings.catch_warnings(action="ignore"):  # that a mapped array is read-only
                weight, value = self.weights[name], torch.from_numpy(flip(name, np.asarray(array, np.float32)))
            if name == SUBWORDS and self.device == "cpu":
                weight.data = value  # it is frozen, and so can stay in its file
            else:
                weight.data.copy_(value)

    def close(self) -> None:
        """Do nothing, since PyTorch frees a module that is no longer in use."""

    def changing_state(self) -> Batch:
        return {name: self.weights[name].numpy(force=True) for name in self.trained_names()}

    def restore_state(self, state: Batch) -> None:
        self.assign((name, flip(name, array)) for name, array in state.items())

    def stages_of(self, features: Features, stages: Sequence[str], description: str | None = None) -> Batch:
        def run(batch: Batch) -> Batch:
            with torch.inference_mode():
                found = self.forward(to_tensors(batch, self.twin))
            return {name: found[name].float().numpy(force=True) for name in stages}

        self.twin.eval()
        return map_words(run, features, TAGGING_BATCH_SIZE, description=description)

    def forward(self, tensors: dict[str, torch.Tensor]) -> Any:
        with torch.autocast(self.device, torch.bfloat16, enabled=self.uses_bfloat16):
            return self.twin(tensors)

    def trainer(self, groups: list[Group], example: Batch, dropout: bool = True) -> "TwinTrainer":
        return TwinTrainer(self, groups, dropout)

    def hooks(self, callbacks: Sequence[Any], resources: Resources, epochs: int) -> Hooks:
        raise InputError("Keras callbacks need members.framework=keras. Use on_epoch, log or members.patience.")


def _wants_bfloat16(precision: str, device: str) -> bool:
    if precision != "auto":
        return precision == "bfloat16"
    return torch.cuda.is_bf16_supported(False) if device == "cuda" else device == "cpu" and has_fast_bfloat16()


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


# Keras's defaults.
_BETAS, _RHO, _EPSILON = (0.9, 0.999), 0.9, 1e-7


class Adam(torch.optim.Adam):
    """Keras adds epsilon before it corrects the variance's bias, and PyTorch after."""

    def __init__(self, weights: Iterable[torch.Tensor]) -> None:
        super().__init__(weights, betas=_BETAS, fused=True)

    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        taken = float(self.state[group["params"][0]].get("step", 0))
        group["eps"] = _EPSILON / math.sqrt(1 - _BETAS[1] ** (taken + 1))
        super().step()


class Nadam(torch.optim.NAdam):
    """Keras's momentum rises with 0.96 to the power of the step. PyTorch's default is 250 times as slow."""

    def __init__(self, weights: Iterable[torch.Tensor]) -> None:
        super().__init__(weights, betas=_BETAS, eps=_EPSILON, momentum_decay=1.0, foreach=True)


class RMSprop(torch.optim.Optimizer):
    """Keras adds epsilon under the square root, which PyTorch's own cannot do."""

    def __init__(self, weights: Iterable[torch.Tensor]) -> None:
        super().__init__(weights, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            mean_square = self.state[weight].setdefault("mean_square", torch.zeros_like(weight))
            mean_square.lerp_(weight.grad.square(), 1 - _RHO)
            weight.addcdiv_(weight.grad, (mean_square + _EPSILON).sqrt_(), value=-group["lr"])


OPTIMIZERS: dict[str, Callable[[Iterable[torch.Tensor]], torch.optim.Optimizer]] = {
    "adam": Adam,
    "nadam": Nadam,
    "rmsprop": RMSprop,
}


class TwinTrainer:
    def __init__(self, network: TwinNetwork, groups: list[Group], dropout: bool = True) -> None:
        self._network, self._groups, self._dropout = network, groups, dropout
        self._weights = {name: network.weights[name] for group in groups for name in group.weights}
        self._optimizers = [OPTIMIZERS[g.optimizer]([self._weights[name] for name in g.weights]) for g in groups]

    def begin_epoch(self, seed: int) -> None:
        torch.manual_seed(seed)
        for module in self._network.twin.train(self._dropout).modules():
            if type(module) is torch.nn.LSTM:
                module.train()  # it has no dropout, and cuDNN has no backward pass in evaluation mode

    def step(self, batch: Batch, rate: float) -> float:
        tensors = to_tensors(batch, self._network.twin)
        loss = self._network.twin.loss(tensors, self._network.forward(tensors))
        loss.backward()
        self._update(rate)
        return float(loss.item())

    def apply(self, gradients: Batch, rate: float) -> None:
        """Take a step with gradients from Keras."""
        for name, gradient in gradients.items():
            self._weights[name].grad = torch.tensor(flip(name, gradient), device=self._network.device).contiguous()
        self._update(rate)

    def _update(self, rate: float) -> None:
        if clip_norm := self._network.config.clip_norm:
            torch.nn.utils.clip_grad_norm_(self._weights.values(), clip_norm, foreach=True)
        for optimizer, group in zip(self._optimizers, self._groups):
            optimizer.param_groups[0]["lr"] = group.learning_rate * rate
            optimizer.step()
        self._network.twin.zero_grad()

    def close(self) -> None:
        self._optimizers.clear()

    def optimizer_state(self) -> Batch:
        return {
            f"{number}/{weight}/{name}": value.numpy(force=True)
            for number, optimizer in enumerate(self._optimizers)
            for weight, state in optimizer.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore_optimizers(self, state: Batch) -> None:
        saved = [optimizer.state_dict() for optimizer in self._optimizers]
        for key, array in state.items():
            number, weight, name = key.split("/")
            saved[int(number)]["state"].setdefault(int(weight), {})[name] = torch.tensor(array)
        for optimizer, own in zip(self._optimizers, saved):
            optimizer.load_state_dict(own)
