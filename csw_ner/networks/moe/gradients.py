"""LayerNorm and GELU with their gradients written out. TensorFlow's own take several times the operations."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


class LayerNorm(keras.layers.LayerNormalization):
    """Over the rows of a matrix, in the precision of its weights."""

    def call(self, rows: Any) -> Any:
        @tf.custom_gradient
        def normalize(x: Any, gamma: Any, beta: Any) -> tuple[Any, Callable[[Any], Any]]:
            centred = x - _row_means(x)
            scale = tf.math.rsqrt(_row_means(tf.square(centred)) + self.epsilon)
            normed = centred * scale

            def gradient(above: Any) -> tuple[Any, Any, Any]:
                weighted = above * gamma
                below = (weighted - _row_means(weighted) - normed * _row_means(weighted * normed)) * scale
                return below, tf.reduce_sum(above * normed, 0), tf.reduce_sum(above, 0)

            return normed * gamma + beta, gradient

        weights = map(tf.convert_to_tensor, (self.gamma, self.beta))
        return tf.cast(normalize(tf.cast(rows, self.dtype), *weights), self.compute_dtype)


@tf.custom_gradient
def gelu(x: Any) -> tuple[Any, Callable[[Any], Any]]:
    cumulative = 0.5 * tf.math.erf(x * math.sqrt(0.5)) + 0.5

    def gradient(above: Any) -> Any:
        return above * (cumulative + x * tf.exp(tf.square(x) * -0.5 - math.log(2 * math.pi) / 2))

    return x * cumulative, gradient


def _row_means(matrix: Any) -> Any:
    return tf.reduce_mean(matrix, 1, keepdims=True)
