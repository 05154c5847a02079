"""The 2018 paper's word network."""

from functools import reduce
from itertools import accumulate
from typing import Any

import keras
from keras import ops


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
        self.dropout = dropout
        self.recurrent_dropout = recurrent_dropout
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

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.units,
            "dropout": self.dropout,
            "recurrent_dropout": self.recurrent_dropout,
        }
