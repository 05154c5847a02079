"""Optimizer steps, in Keras. The epoch loop knows a framework only as a `Trainer`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from csw_ner.networks.batching import Batch
from csw_ner.networks.network import Group, Network, Stages, compile_for


class Trainer(Protocol):
    """It trains a network's `groups` through one phase. Outside an epoch, the Keras network has the weights."""

    def epoch(self, seed: int) -> AbstractContextManager[None]: ...

    def step(self, batch: Batch, rate: float) -> float:
        """Take a step at this share of the learning rate, and give the loss before it."""

    def optimizer_state(self) -> Batch: ...

    def restore_optimizers(self, state: Batch) -> None: ...


def trainer_for(framework: str, network: Network, groups: list[Group], example: Batch, dropout: bool = True) -> Trainer:
    if framework == "keras":
        return KerasTrainer(network, groups, example, dropout)
    from csw_ner.networks.twins import TwinTrainer

    return TwinTrainer(network, groups, example, dropout)


class KerasTrainer:
    """A callback may change the first optimizer's learning rate, and the others keep their ratio to it."""

    def __init__(self, network: Network, groups: list[Group], example: Batch, dropout: bool = True) -> None:
        self._groups, self._ratios, self._clip_norm = groups, rate_ratios(groups), network.config.clip_norm
        self.weights = [weight for group in groups for weight in group.weights]
        for group in groups:
            group.optimizer.build(group.weights)

        def step(batch: Stages, rate: tf.Tensor) -> tf.Tensor:
            _, loss, gradients = _differentiate(network, self.weights, batch, dropout)
            self.apply(gradients, rate)
            return loss

        self._compiled: Callable[..., Any] = compile_for(example, step, tf.TensorSpec((), tf.float32))

    @contextmanager
    def epoch(self, seed: int) -> Iterator[None]:
        """Seed nothing, since dropout's generators are variables of the network."""
        yield

    def step(self, batch: Batch, rate: float) -> float:
        return float(self._compiled(batch, np.float32(rate)))

    def apply(self, gradients: list[Any], rate: Any) -> None:
        """Take an optimizer step, given a gradient for each of `weights`."""
        if self._clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._clip_norm)
        first = self._groups[0].optimizer
        remaining, full_rate = iter(gradients), tf.identity(first.learning_rate)
        for group, ratio in zip(self._groups, self._ratios):
            group.optimizer.learning_rate = full_rate * ratio * rate
            group.optimizer.apply([tf.convert_to_tensor(next(remaining)) for _ in group.weights])
        first.learning_rate = full_rate

    def optimizer_state(self) -> Batch:
        return {str(number): view_of(variable) for number, variable in enumerate(self._optimizer_variables())}

    def restore_optimizers(self, state: Batch) -> None:
        for number, variable in enumerate(self._optimizer_variables()):
            variable.assign(state[str(number)])

    def _optimizer_variables(self) -> list[Any]:
        return [variable for group in self._groups for variable in group.optimizer.variables]


def rate_ratios(groups: list[Group]) -> list[float]:
    return [float(group.optimizer.learning_rate) / float(groups[0].optimizer.learning_rate) for group in groups]


def view_of(variable: Any) -> np.ndarray:
    """Return a variable's values without copying them. Drop the array before the next step, or that step must copy."""
    return np.asarray(tf.convert_to_tensor(variable))


def differentiate(network: Network, batch: Batch) -> tuple[Batch, np.ndarray, Batch]:
    """Return the stages, the loss and the gradient of each trained weight, with dropout off."""
    weights = {name: weight for name, weight in network.named_weights().items() if weight.trainable}
    tensors = {name: tf.constant(a, network.dtype if a.dtype.kind == "f" else None) for name, a in batch.items()}
    stages, loss, gradients = _differentiate(network, list(weights.values()), tensors, dropout=False)
    arrays = {name: value.numpy() for name, value in stages.items()}
    return arrays, loss.numpy(), {name: gradient.numpy() for name, gradient in zip(weights, gradients)}


def _differentiate(network: Network, weights: list[Any], batch: Stages, dropout: bool) -> tuple[Stages, Any, list[Any]]:
    with tf.GradientTape() as tape:
        stages = network(batch, training=dropout)
        loss = network.loss(batch, stages)
    # Embeddings give sparse gradients, but these tables are so small that dense ones are faster.
    return stages, loss, [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, weights)]
