"""The input layer of a BERT or XLM-R encoder."""

from typing import Any

import keras


@keras.saving.register_keras_serializable("csw_ner")
class TransformerEmbeddings(keras.Layer):
    """norm(subwords[id] + positions[position] + segments[0]).

    `ids` and `positions` are `(subwords,)`, with no padding. The output is `(subwords, width)`. The tables start
    as zeros, since published weights replace them and drawing 200 million random numbers takes seconds.
    """

    def __init__(
        self,
        vocabulary_size: int,
        position_count: int,
        segment_count: int,
        width: int,
        epsilon: float,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.position_count = position_count
        self.segment_count = segment_count
        self.width = width
        self.epsilon = epsilon
        self.dropout = dropout
        self.norm = keras.layers.LayerNormalization(epsilon=epsilon, name="norm")
        self.drop = keras.layers.Dropout(dropout)

    def build(self, ids_shape: Any) -> None:
        self.subwords = self.add_weight((self.vocabulary_size, self.width), "zeros", autocast=False, name="subwords")
        self.positions = self.add_weight((self.position_count, self.width), "zeros", autocast=False, name="positions")
        if self.segment_count:
            self.segments = self.add_weight((self.segment_count, self.width), "zeros", autocast=False, name="segments")
        self.norm.build((None, self.width))

    def call(self, ids: Any, positions: Any, training: bool = False) -> Any:
        summed = keras.ops.take(self.subwords, ids, axis=0)
        if self.segment_count:
            summed += self.segments[0]
        summed += keras.ops.take(self.positions, positions, axis=0)
        return self.drop(self.norm(summed), training=training)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vocabulary_size": self.vocabulary_size,
            "position_count": self.position_count,
            "segment_count": self.segment_count,
            "width": self.width,
            "epsilon": self.epsilon,
            "dropout": self.dropout,
        }
