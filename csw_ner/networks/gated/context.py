"""Context from the whole sentence, for the 2018 network, which otherwise sees three words."""

from typing import Any

import keras
from keras import ops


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
        self.depth = depth
        self.dropout = dropout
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

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width, "depth": self.depth, "dropout": self.dropout}


def _shifted(rows: Any, by: int) -> Any:
    """Row i of the result is row i − `by`, or zeros if there is none."""
    return ops.pad(rows, [(by, 0), (0, 0)])[:-by] if by > 0 else ops.pad(rows, [(0, -by), (0, 0)])[-by:]
