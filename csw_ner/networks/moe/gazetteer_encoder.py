"""The 2021 paper's gazetteer encoder."""

from typing import Any

import keras


@keras.saving.register_keras_serializable("csw_ner")
class GazetteerEncoder(keras.Layer):
    """G = [LSTM→(θ g); LSTM←(θ g)], where g holds each word's multi-hot BIO matches.

    `matches` is `(batch, time, bits)` and `mask` is `(batch, time)`, with padding on the right. The output is
    `(batch, time, units)`, half from each direction. The backward one starts at the last real word.

    Args:
        projection_dim: The width of θ g.
        units: Of the output.

    Example:
        GazetteerEncoder(64, 768)(matches, mask=mask)
    """

    def __init__(self, projection_dim: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.projection_dim = projection_dim
        self.units = units
        self.projection = keras.layers.Dense(projection_dim, name="projection")
        self.bilstm = keras.layers.Bidirectional(
            keras.layers.LSTM(units // 2, return_sequences=True, name="lstm"), name="bilstm"
        )
        # They do honour the mask, but Keras 3.16 does not mark them so, and warns on every call.
        for layer in (self, self.bilstm, self.bilstm.forward_layer, self.bilstm.backward_layer):
            layer.supports_masking = True

    def call(self, matches: Any, mask: Any = None) -> Any:
        return self.bilstm(self.projection(matches), mask=mask)

    def build(self, matches_shape: Any) -> None:
        self.projection.build(matches_shape)
        self.bilstm.build((None, None, self.projection_dim))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "projection_dim": self.projection_dim, "units": self.units}
