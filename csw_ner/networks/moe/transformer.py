"""A transformer encoder of any architecture in Keras, which tagging and masked-language training share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.networks.encoders.architectures import SUBWORDS, Encoder
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.network import Network, Stages
from csw_ner.runtime import wants_bfloat16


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


class Dropout(keras.layers.Dropout):
    """Dropout that draws a random byte for each value in place of a float, so its rate is rounded to a 256th."""

    def call(self, values: Any, training: bool = False) -> Any:
        dropped = min(round(256 * self.rate), 255)
        if not (training and dropped):
            return values
        count = tf.size(values)
        words = tf.random.stateless_uniform([count // 4 + 1], self.seed_generator.next(), None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:count], tf.shape(values))
        return values * (tf.cast(draws >= dropped, values.dtype) * (256 / (256 - dropped)))


@tf.custom_gradient
def gelu(x: Any) -> tuple[Any, Callable[[Any], Any]]:
    cumulative = 0.5 * tf.math.erf(x * math.sqrt(0.5)) + 0.5

    def gradient(above: Any) -> Any:
        return above * (cumulative + x * tf.exp(tf.square(x) * -0.5 - math.log(2 * math.pi) / 2))

    return x * cumulative, gradient


def _row_means(matrix: Any) -> Any:
    return tf.reduce_mean(matrix, 1, keepdims=True)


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
        self.drop_hidden = Dropout(encoder.hidden_dropout_prob, dtype=self.dtype_policy)
        self.drop_attention = Dropout(encoder.attention_probs_dropout_prob, dtype=self.dtype_policy)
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
        """Embed `ids` and `positions`, or run a block on `hidden`, `grid` and `cells`."""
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


class TransformerNetwork(Network):
    """An encoder, to which a subclass adds a head."""

    config: MoeConfig
    featurizer: MoeFeaturizer

    def __init__(self, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer, precision: str) -> None:
        super().__init__(config, labels, featurizer, precision)
        encoder = featurizer.encoder
        self.uses_bfloat16 = wants_bfloat16(precision)
        dtype = "mixed_bfloat16" if self.uses_bfloat16 else self.dtype
        # The embedding table is most of the weights, and a batch touches few of its rows: it is never trained.
        self.embeddings = EncoderStage(encoder, name="embeddings", trainable=False)
        self.blocks = [
            EncoderStage(encoder, name=f"layer_{number}", dtype=dtype, trainable=number >= config.frozen_layers)
            for number in range(encoder.num_hidden_layers)
        ]

    def named_weights(self) -> dict[str, Any]:
        return {SUBWORDS: self.embeddings.subwords, **super().named_weights()}

    def encode(self, batch: Stages, training: bool) -> Stages:
        """Return each block's output, and as `encoded` the last one's at the batch's `first_subwords`."""
        # Frozen layers have nothing to regularize, and dropout's random numbers are not free.
        hidden = self.embeddings([batch["ids"], batch["positions"]], training=training and self.blocks[0].trainable)
        stages = {"embeddings": hidden}
        for block in self.blocks:
            hidden = block([hidden, batch["grid"], batch["cells"]], training=training and block.trainable)
            stages[block.name] = ops.cast(hidden, self.dtype)
        return {**stages, "encoded": ops.cast(ops.take(hidden, batch["first_subwords"], axis=0), self.dtype)}
