"""The gate of both papers."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("csw_ner")
class Gate(keras.Layer):
    """g = σ(v · signal + b), and the mixture g · first + (1 − g) · second.

    `first` and `second` are `(words, width)` and `signal` is `(words, any width)`. The outputs are the mixture,
    `(words, width)`, and g, `(words, units)`. `units` is 1, or `width` to gate each dimension apart. Words do not
    affect one another, so there is no mask.

    Args:
        use_bias: Whether there is a b.
        units: How many gates each word has.

    Example:
        mixed, g = Gate()(words, from_context, from_characters)
    """

    def __init__(self, use_bias: bool = True, units: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dense = keras.layers.Dense(units, use_bias=use_bias, name="dense")

    def build(self, signal_shape: Any) -> None:
        self.dense.build(signal_shape)

    def call(self, signal: Any, first: Any, second: Any) -> tuple[Any, Any]:
        weight = ops.sigmoid(self.dense(signal))
        return second + weight * (first - second), weight
