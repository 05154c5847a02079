"""Optimizer steps and gradients, in Keras."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from csw_ner.networks.batching import Batch
from csw_ner.networks.schedule import Group

if TYPE_CHECKING:
    from csw_ner.networks.network import Network, Stages

Loss = Callable[["Stages", "Stages"], Any]
"""A function of a batch and of its stages."""


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, with each weight updated by one kernel in place of a dozen passes over memory."""

    def _backend_update_step(self, gradients: Any, variables: Any, learning_rate: Any) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        shared = {
            "beta1_power": tf.pow(self.beta_1, step),
            "beta2_power": tf.pow(self.beta_2, step),
            "lr": tf.convert_to_tensor(learning_rate),
            "beta1": tf.constant(self.beta_1),
            "beta2": tf.constant(self.beta_2),
            "epsilon": tf.constant(self.epsilon),
        }
        for gradient, variable in zip(gradients, variables):
            index = self._get_variable_index(variable)
            moments = {"m": self._momentums[index].handle, "v": self._velocities[index].handle}
            tf.raw_ops.ResourceApplyAdam(var=variable.handle, grad=gradient, **moments, **shared)


OPTIMIZERS = {"adam": FusedAdam, "nadam": keras.optimizers.Nadam, "rmsprop": keras.optimizers.RMSprop}


class KerasTrainer:
    """A callback may change the first optimizer's learning rate, and the others keep their ratio to it."""

    def __init__(self, network: "Network", groups: list[Group], example: Batch, dropout: bool = True) -> None:
        self._groups, self._clip_norm, named = groups, network.config.clip_norm, network.named_weights()
        self.optimizers = [OPTIMIZERS[group.optimizer](group.learning_rate) for group in groups]
        for group, optimizer in zip(groups, self.optimizers):
            optimizer.build([named[name] for name in group.weights])
        weights = {name: named[name] for group in groups for name in group.weights}

        def step(batch: "Stages", rate: tf.Tensor) -> tf.Tensor:
            _, loss, gradients = _differentiate(network, network.loss, weights, batch, dropout)
            self.apply(gradients, rate)
            return loss

        self._compiled: Callable[..., Any] = compile_for(example, step, tf.TensorSpec((), tf.float32))

    def begin_epoch(self, seed: int) -> None:
        """Seed nothing, since dropout's generators are variables of the network."""

    def step(self, batch: Batch, rate: float) -> float:
        return float(self._compiled(batch, np.float32(rate)))

    def apply(self, gradients: dict[str, Any], rate: Any) -> None:
        """Take an optimizer step, given the gradient of each weight that is trained."""
        if self._clip_norm:
            gradients = dict(zip(gradients, tf.clip_by_global_norm(list(gradients.values()), self._clip_norm)[0]))
        first = self.optimizers[0]
        full_rate = tf.identity(first.learning_rate)
        for group, optimizer in zip(self._groups, self.optimizers):
            optimizer.learning_rate = full_rate * (group.learning_rate / self._groups[0].learning_rate) * rate
            optimizer.apply([tf.convert_to_tensor(gradients[name]) for name in group.weights])
        first.learning_rate = full_rate

    def close(self) -> None:
        release(variable for optimizer in self.optimizers for variable in optimizer.variables)

    def optimizer_state(self) -> Batch:
        return views_of(variable for optimizer in self.optimizers for variable in optimizer.variables)

    def restore_optimizers(self, state: Batch) -> None:
        restore((variable for optimizer in self.optimizers for variable in optimizer.variables), state)


def compile_for(example: Batch, function: Callable[..., Any], *more: tf.TensorSpec) -> Callable[..., Any]:
    """Compile one graph for batches of any size. Only the last axis of a float matrix, its width, is fixed."""

    def spec(array: np.ndarray) -> tf.TensorSpec:
        has_width = array.ndim > 1 and array.dtype.kind == "f"
        return tf.TensorSpec([None] * (array.ndim - 1) + [array.shape[-1] if has_width else None], array.dtype)

    signature = [{name: spec(array) for name, array in example.items()}, *more]
    compiled: Callable[..., Any] = tf.function(function, input_signature=signature, autograph=False)
    return compiled


def view_of(variable: Any) -> np.ndarray:
    """Return a weight's values, read-only and with no copy. A step that finds them still in use makes one."""
    return np.asarray(tf.convert_to_tensor(variable) if isinstance(variable, keras.Variable) else variable.numpy())


def views_of(variables: Iterable[Any]) -> Batch:
    return {str(number): view_of(variable) for number, variable in enumerate(variables)}


def restore(variables: Iterable[Any], state: Batch) -> None:
    for number, variable in enumerate(variables):
        variable.assign(state[str(number)])


def release(variables: Iterable[Any]) -> None:
    """Free variables for good. TensorFlow keeps every graph that has a custom gradient, and with it its variables."""
    for variable in variables:
        tf.raw_ops.DestroyResourceOp(resource=variable.handle)


def optimizer_path(group: Group, start: np.ndarray, gradients: Iterable[np.ndarray]) -> np.ndarray:
    """Return a weight after each step of the group's optimizer, given each step's gradient."""
    optimizer, weight, path = OPTIMIZERS[group.optimizer](group.learning_rate), keras.Variable(start), []
    for gradient in gradients:
        optimizer.apply([tf.constant(gradient)], [weight])
        path.append(weight.numpy())
    return np.array(path)


def differentiate(network: "Network", batch: Batch, slopes: Batch | None = None) -> tuple[Batch, np.ndarray, Batch]:
    """Return the stages, the loss and the gradient of each trained weight, with dropout off.

    With `slopes`, the loss is the sum of those stages, each times its slopes.
    """

    def linear(_batch: "Stages", stages: "Stages") -> Any:
        return sum(tf.reduce_sum(stages[name] * slope) for name, slope in (slopes or {}).items())

    weights = {name: weight for name, weight in network.named_weights().items() if weight.trainable}
    tensors = {name: tf.constant(a, network.dtype if a.dtype.kind == "f" else None) for name, a in batch.items()}
    stages, loss, gradients = _differentiate(network, linear if slopes else network.loss, weights, tensors, False)
    arrays = {name: value.numpy() for name, value in stages.items()}
    return arrays, loss.numpy(), {name: gradient.numpy() for name, gradient in gradients.items()}


def _differentiate(
    network: "Network", loss_of: Loss, weights: dict[str, Any], batch: "Stages", dropout: bool
) -> tuple["Stages", Any, dict[str, Any]]:
    with tf.GradientTape() as tape:
        stages = network(batch, training=dropout)
        loss = loss_of(batch, stages)
    gradients = tape.gradient(loss, list(weights.values()))
    # Embeddings give sparse gradients, but these tables are so small that dense ones are faster.
    dense = (tf.zeros_like(w) if g is None else tf.convert_to_tensor(g) for w, g in zip(weights.values(), gradients))
    return stages, loss, dict(zip(weights, dense))
