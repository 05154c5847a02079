"""One compiled optimizer step."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from csw_ner.features.batching import Batch
from csw_ner.networks.network import Group, Network, Stages, compile_for

Step = Callable[[Batch, float], float]
"""From a batch and a share of the learning rate to the loss before the update."""


def compile_step(
    network: Network, groups: list[Group], example: Batch, clip_norm: float, *, dropout: bool = True
) -> Step:
    """A callback may change the first optimizer's learning rate, and the others keep their ratio to it."""
    weights = [weight for group in groups for weight in group.weights]
    first = groups[0].optimizer
    ratios = [float(group.optimizer.learning_rate) / float(first.learning_rate) for group in groups]
    for group in groups:
        group.optimizer.build(group.weights)

    def step(batch: Stages, rate: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = network.loss(batch, network(batch, training=dropout))
        # Embeddings give sparse gradients, but these tables are so small that dense ones are faster.
        gradients = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, weights)]
        if clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, clip_norm)
        remaining, full_rate = iter(gradients), tf.identity(first.learning_rate)
        for group, ratio in zip(groups, ratios):
            group.optimizer.learning_rate = full_rate * ratio * rate
            group.optimizer.apply([next(remaining) for _ in group.weights])
        first.learning_rate = full_rate
        return loss

    compiled = compile_for(example, step, tf.TensorSpec((), tf.float32))
    return lambda batch, rate: float(compiled(batch, np.float32(rate)))
