"""One layer of a BERT or XLM-R encoder."""

import math
from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("csw_ner")
class TransformerBlock(keras.Layer):
    """a = norm(x + attention(x)), then norm(a + dense(gelu(dense(a)))), with the exact GELU.

    `hidden` is `(subwords, width)`: the windows end to end, so the dense layers do no work on padding. Only
    attention needs rectangles: `grid` is `(windows, time)`, with the row of each subword and −1 for padding, and
    `cells` is `(subwords,)`, with each subword's place in the flattened grid. The output is shaped like `hidden`.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        inner_width: int,
        epsilon: float,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.heads = heads
        self.inner_width = inner_width
        self.epsilon = epsilon
        self.dropout = dropout
        self.attention_dropout = attention_dropout
        dtype = self.dtype_policy
        self.query = keras.layers.Dense(width, dtype=dtype, name="query")
        self.key = keras.layers.Dense(width, dtype=dtype, name="key")
        self.value = keras.layers.Dense(width, dtype=dtype, name="value")
        self.attention_output = keras.layers.Dense(width, dtype=dtype, name="attention_output")
        self.attention_norm = keras.layers.LayerNormalization(epsilon=epsilon, dtype=dtype, name="attention_norm")
        self.inner = keras.layers.Dense(inner_width, dtype=dtype, name="inner")
        self.outer = keras.layers.Dense(width, dtype=dtype, name="outer")
        self.output_norm = keras.layers.LayerNormalization(epsilon=epsilon, dtype=dtype, name="output_norm")
        self.drop_hidden = keras.layers.Dropout(dropout, dtype=dtype)
        self.drop_attention = keras.layers.Dropout(attention_dropout, dtype=dtype)

    def build(self, hidden_shape: Any) -> None:
        attention = (self.query, self.key, self.value, self.attention_output, self.attention_norm)
        for layer in (*attention, self.inner, self.output_norm):
            layer.build((None, self.width))
        self.outer.build((None, self.inner_width))

    def call(self, hidden: Any, grid: Any, cells: Any, training: bool = False) -> Any:
        attended = self.attention_output(self._attend(hidden, grid, cells, training))
        hidden = self.attention_norm(hidden + self.drop_hidden(attended, training=training))
        inner = self.inner(hidden)
        # Training cannot fuse GELU into the product, and on its own it is vectorized only for float32.
        update = self.outer(ops.gelu(ops.cast(inner, "float32") if training else inner, approximate=False))
        return self.output_norm(hidden + self.drop_hidden(update, training=training))

    def _attend(self, hidden: Any, grid: Any, cells: Any, training: bool) -> Any:
        head_width = self.width // self.heads

        def by_head(projection: keras.Layer) -> Any:
            packed = ops.reshape(projection(hidden), (-1, self.heads, head_width))
            return ops.transpose(ops.take(packed, ops.maximum(grid, 0), axis=0), (0, 2, 1, 3))

        scores = ops.einsum("whqd,whkd->whqk", by_head(self.query), by_head(self.key))
        padding = ops.cast(grid < 0, scores.dtype)[:, None, None, :]
        weights = ops.softmax(scores / math.sqrt(head_width) - 1e9 * padding)
        context = ops.matmul(self.drop_attention(weights, training=training), by_head(self.value))
        return ops.take(ops.reshape(ops.transpose(context, (0, 2, 1, 3)), (-1, self.width)), cells, axis=0)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "width": self.width,
            "heads": self.heads,
            "inner_width": self.inner_width,
            "epsilon": self.epsilon,
            "dropout": self.dropout,
            "attention_dropout": self.attention_dropout,
        }
