"""The 2018 paper's character network."""

import math
from typing import Any

import keras
from keras import ops


def uniform_embeddings(width: int) -> keras.Initializer:
    """Uniform in ±sqrt(3 / width), as the paper has it for characters and POS tags."""
    return keras.initializers.RandomUniform(-math.sqrt(3 / width), math.sqrt(3 / width))


@keras.saving.register_keras_serializable("csw_ner")
class CharCNN(keras.Layer):
    """X_ch = dense(pool(relu(conv(relu(conv(embed(characters))))))), for each word.

    `characters` is `(positions,)`: the words end to end, each followed by at least `max(1, kernel_size // 2)`
    zeros. `owners` is `(positions,)`: the number of the word at each position. The zeros are masked after every
    step, so a word sees neither its neighbours nor any padding. The output is `(words, units)`.

    Args:
        alphabet_size: How many character ids there are, with 0.
        char_dim: The width of a character's embedding.
        filters: Of each convolution.
        kernel_size: Of each convolution.
        units: Of the output.
        pooling: `average` or `max`.
        activation: Of the dense layer.
        dropout: The rate on the embeddings.

    Example:
        CharCNN(100, 32, 64, 3, 128)(characters, owners)
    """

    def __init__(
        self,
        alphabet_size: int,
        char_dim: int,
        filters: int,
        kernel_size: int,
        units: int,
        pooling: str = "average",
        activation: str = "relu",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alphabet_size = alphabet_size
        self.char_dim = char_dim
        self.filters = filters
        self.kernel_size = kernel_size
        self.units = units
        self.pooling = pooling
        self.activation = activation
        self.dropout = dropout
        self.embedding = keras.layers.Embedding(alphabet_size, char_dim, uniform_embeddings(char_dim), name="embedding")
        self.embedding_dropout = keras.layers.Dropout(dropout)
        self.convolutions = [
            keras.layers.Conv1D(filters, kernel_size, padding="same", name=f"conv_{number}") for number in range(2)
        ]
        self.dense = keras.layers.Dense(units, activation, name="dense")

    def build(self, characters_shape: Any) -> None:
        self.embedding.build(characters_shape)
        for convolution, width in zip(self.convolutions, (self.char_dim, self.filters)):
            convolution.build((1, None, width))
        self.dense.build((None, self.filters))

    def call(self, characters: Any, owners: Any, training: bool = False) -> Any:
        mask = ops.cast(characters > 0, self.compute_dtype)[:, None]
        hidden = self.embedding_dropout(self.embedding(characters), training=training) * mask
        for convolution in self.convolutions:
            hidden = ops.relu(self._convolve(hidden, convolution)) * mask
        if self.pooling == "max":
            # Nothing is below zero after ReLU, so the masked zeros never win wrongly.
            pooled = ops.segment_max(hidden, owners, sorted=True)
        else:
            lengths = ops.segment_sum(mask, owners, sorted=True)
            pooled = ops.segment_sum(hidden, owners, sorted=True) / ops.maximum(lengths, 1.0)
        return self.dense(pooled)

    def _convolve(self, hidden: Any, convolution: keras.layers.Conv1D) -> Any:
        """What the layer computes, as a product for each tap: a third of the time of TensorFlow's CPU gradient.

        Rolling wraps around, but only the zeros after the last word come in.
        """
        total = convolution.bias
        for tap, kernel in enumerate(ops.unstack(convolution.kernel)):
            product = ops.matmul(hidden, kernel)
            shift = (self.kernel_size - 1) // 2 - tap
            total = total + (ops.roll(product, shift, axis=0) if shift else product)
        return total

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "alphabet_size": self.alphabet_size,
            "char_dim": self.char_dim,
            "filters": self.filters,
            "kernel_size": self.kernel_size,
            "units": self.units,
            "pooling": self.pooling,
            "activation": self.activation,
            "dropout": self.dropout,
        }
