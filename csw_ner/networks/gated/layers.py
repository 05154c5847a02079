"""The 2018 paper's character and word networks, and a layer that adds context from the whole sentence."""

import math
from functools import reduce
from itertools import accumulate
from typing import Any

import keras
from keras import ops


def uniform_embeddings(width: int) -> keras.Initializer:
    """Return an initializer that is uniform in ±sqrt(3 / width), as the paper has it for characters and POS tags."""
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
        self.char_dim = char_dim
        self.filters = filters
        self.kernel_size = kernel_size
        self.pooling = pooling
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
        """Convolve with one product for each tap. That takes a third of the time of TensorFlow's CPU gradient.

        Rolling wraps around, but only the zeros after the last word come in.
        """
        total = convolution.bias
        for tap, kernel in enumerate(ops.unstack(convolution.kernel)):
            product = ops.matmul(hidden, kernel)
            shift = (self.kernel_size - 1) // 2 - tap
            total = total + (ops.roll(product, shift, axis=0) if shift else product)
        return total


@keras.saving.register_keras_serializable("csw_ner")
class TrigramBiLSTM(keras.Layer):
    """X_w[i] = [LSTM(x[i-1], x[i], x[i+1]); LSTM(x[i+1], x[i], x[i-1])], with zeros beyond the sentence.

    This is `Bidirectional(LSTM(units))` on each word's trigram, with Keras's weight layout. The three steps are
    unrolled, and a word is projected once for all three trigrams that hold it.

    `parts` is a list of `(words, width)` tensors, with the sentences end to end, which side by side make x. They
    stay apart so that no gradient is computed for fixed vectors. `follows` is `(words,)`: true where a word is
    not the first of its sentence. The output is `(words, 2 * units)`.

    Args:
        units: Of each direction.
        dropout: The rate on the inputs.
        recurrent_dropout: The rate on the state.

    Example:
        TrigramBiLSTM(50)([vectors], follows)
    """

    def __init__(self, units: int, dropout: float = 0.0, recurrent_dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.input_dropout = keras.layers.Dropout(dropout)
        self.state_dropout = keras.layers.Dropout(recurrent_dropout)

    def build(self, parts_shape: Any) -> None:
        gates, width = 4 * self.units, sum(shape[-1] for shape in parts_shape)

        def open_forget_gate(_shape: Any, dtype: Any = None) -> Any:
            return ops.repeat(ops.array([0, 1, 0, 0], dtype), self.units)

        self.kernels, self.recurrent_kernels, self.biases = [], [], []
        for side in ("forward", "backward"):
            self.kernels.append(self.add_weight((width, gates), "glorot_uniform", name=f"{side}_kernel"))
            self.recurrent_kernels.append(
                self.add_weight((self.units, gates), "orthogonal", name=f"{side}_recurrent_kernel")
            )
            self.biases.append(self.add_weight((gates,), open_forget_gate, name=f"{side}_bias"))

    def call(self, parts: list[Any], follows: Any, training: bool = False) -> Any:
        parts = [self.input_dropout(part, training=training) for part in parts]
        cuts = list(accumulate(part.shape[-1] for part in parts))[:-1]
        link = ops.cast(follows, self.compute_dtype)[:, None]
        states = []
        for side in range(2):
            kernels = ops.split(self.kernels[side], cuts) if cuts else [self.kernels[side]]
            own = reduce(ops.add, map(ops.matmul, parts, kernels))
            steps = [ops.roll(own, 1, axis=0) * link, own, ops.roll(own * link, -1, axis=0)]
            states.append(self._last_state(steps[::-1] if side else steps, side, training))
        return ops.concatenate(states, axis=1)

    def _last_state(self, steps: list[Any], side: int, training: bool) -> Any:
        entry, _, candidate, output = ops.split(steps[0] + self.biases[side], 4, axis=1)
        memory = ops.sigmoid(entry) * ops.tanh(candidate)
        state = ops.sigmoid(output) * ops.tanh(memory)
        kept = self.state_dropout(ops.ones_like(state), training=training)  # one mask for all steps
        for step in steps[1:]:
            gates = ops.matmul(state * kept, self.recurrent_kernels[side]) + self.biases[side] + step
            entry, forget, candidate, output = ops.split(gates, 4, axis=1)
            memory = ops.sigmoid(forget) * memory + ops.sigmoid(entry) * ops.tanh(candidate)
            state = ops.sigmoid(output) * ops.tanh(memory)
        return state


@keras.saving.register_keras_serializable("csw_ner")
class DilatedContext(keras.Layer):
    """x[i] ← x[i] + relu(dense([x[i − d]; x[i]; x[i + d]])), for d = 1, 2, 4, …, with zeros beyond the sentence.

    `hidden` is `(words, width)`, with the sentences end to end, and `follows` is `(words,)`: true where a word is not
    the first of its sentence. The output is shaped like `hidden`. A word sees 2^depth − 1 others on each side and,
    unlike in an LSTM, all words are computed at once.

    Args:
        width: Of the input and the output.
        depth: How many steps, each of twice the reach.
        dropout: The rate in each step.

    Example:
        DilatedContext(width=64, depth=3)(hidden, follows)
    """

    def __init__(self, width: int, depth: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.steps = [keras.layers.Dense(width, "relu", name=f"dense_{number}") for number in range(depth)]
        self.drop = keras.layers.Dropout(dropout)

    def build(self, hidden_shape: Any) -> None:
        for dense in self.steps:
            dense.build((None, 3 * self.width))

    def call(self, hidden: Any, follows: Any, training: bool = False) -> Any:
        sentence = ops.cumsum(1 - ops.cast(follows, "int32"))[:, None]
        for number, dense in enumerate(self.steps):
            reach = 2**number
            before, after = (
                _shifted(hidden, by) * ops.cast(_shifted(sentence, by) == sentence, hidden.dtype)
                for by in (reach, -reach)
            )
            hidden += self.drop(dense(ops.concatenate([before, hidden, after], axis=1)), training=training)
        return hidden


def _shifted(rows: Any, by: int) -> Any:
    """Shift the rows down `by` places, filling with zeros."""
    return ops.pad(rows, [(by, 0), (0, 0)])[:-by] if by > 0 else ops.pad(rows, [(0, -by), (0, 0)])[-by:]
