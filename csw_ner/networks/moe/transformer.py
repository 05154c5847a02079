"""A transformer encoder in Keras, of whichever architecture."""

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from csw_ner.encoders.base import Encoder
from csw_ner.networks.moe.gradients import LayerNorm, gelu

SUBWORDS = "embeddings/subwords"


class FrozenTable:
    """A weight that TensorFlow never holds. It stays in its mapped file, and only the rows in use take memory."""

    trainable = False

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._array = np.broadcast_to(np.float32(0), shape)

    def numpy(self) -> np.ndarray:
        return self._array

    def assign(self, array: np.ndarray) -> None:
        self._array = array.astype(np.float32, copy=False)

    def rows(self, ids: Any) -> Any:
        rows = tf.numpy_function(lambda wanted: self._array[wanted], [ids], tf.float32)
        return tf.ensure_shape(rows, (None, self.shape[1]))


class EncoderStage(keras.Layer):
    """The embeddings or one block, with the weights that the encoder lists under this layer's name.

    Its input and output are `(subwords, width)`: the windows end to end, so dense layers do no work on padding. Only
    attention needs rectangles: `grid` is `(windows, time)`, with the row of each subword and −1 for padding, and
    `cells` has each subword's place in the flattened grid. Weights start as zeros, since published ones replace them.
    """

    def __init__(self, encoder: Encoder, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.drop_hidden = keras.layers.Dropout(encoder.hidden_dropout_prob, dtype=self.dtype_policy)
        self.drop_attention = keras.layers.Dropout(encoder.attention_probs_dropout_prob, dtype=self.dtype_policy)
        self.parts: dict[str, Any] = {}
        self.subwords = FrozenTable(encoder.weight_shapes()[SUBWORDS])

    def build(self, _shape: Any = None) -> None:
        for name, shape in self.encoder.weight_shapes().items():
            stage, part, *leaf = name.split("/")
            if stage != self.name or name == SUBWORDS or leaf in (["bias"], ["beta"]):
                continue
            if not leaf:
                self.parts[part] = self.add_weight(shape, "zeros", autocast=False, name=part)
                continue
            shared = {"dtype": self.dtype_policy, "name": part}
            if leaf == ["kernel"]:
                layer = keras.layers.Dense(shape[1], kernel_initializer="zeros", **shared)
            else:
                layer = LayerNorm(epsilon=self.encoder.layer_norm_eps, **shared)
            layer.trainable = self.trainable
            layer.build((None, shape[0]))
            self.parts[part] = layer

    def count_params(self) -> int:
        return int(super().count_params()) + (math.prod(self.subwords.shape) if self.name == "embeddings" else 0)

    def call(self, inputs: list[Any], training: bool = False) -> Any:
        """From `ids` and `positions`, or from `hidden`, `grid` and `cells`."""
        if self.name == "embeddings":
            return self.encoder.embed(_KerasOperations(self, training), *inputs)
        return self.encoder.block(_KerasOperations(self, training, *inputs[1:]), self.name, inputs[0])


@dataclass(frozen=True)
class _KerasOperations:
    stage: EncoderStage
    training: bool
    grid: Any = None
    cells: Any = None

    def look_up(self, name: str, ids: Any) -> Any:
        if name == SUBWORDS:
            return ops.cast(self.stage.subwords.rows(ids), self.stage.dtype)
        return ops.take(self.stage.parts[name.partition("/")[2]], ids, axis=0)

    def dense(self, name: str, rows: Any) -> Any:
        return self.stage.parts[name.partition("/")[2]](rows)

    norm = dense

    def gelu(self, rows: Any) -> Any:
        # Training cannot fuse GELU into the product, and on its own it is vectorized only for float32.
        return gelu(ops.cast(rows, self.stage.dtype)) if self.training else ops.gelu(rows, approximate=False)

    def dropout(self, rows: Any) -> Any:
        return self.stage.drop_hidden(rows, training=self.training)

    def residual(self, rows: Any, update: Any) -> Any:
        return rows + self.dropout(update)

    def attend(self, block: str, rows: Any) -> Any:
        width, heads = self.stage.encoder.hidden_size, self.stage.encoder.num_attention_heads

        def by_head(projection: str) -> Any:
            packed = ops.reshape(self.dense(f"{block}/{projection}", rows), (-1, heads, width // heads))
            return ops.transpose(ops.take(packed, ops.maximum(self.grid, 0), axis=0), (0, 2, 1, 3))

        scores = ops.einsum("whqd,whkd->whqk", by_head("query"), by_head("key"))
        padding = ops.cast(self.grid < 0, scores.dtype)[:, None, None, :]
        weights = ops.softmax(scores / math.sqrt(width // heads) - 1e9 * padding)
        context = ops.matmul(self.stage.drop_attention(weights, training=self.training), by_head("value"))
        return ops.take(ops.reshape(ops.transpose(context, (0, 2, 1, 3)), (-1, width)), self.cells, axis=0)
