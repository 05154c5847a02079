"""Section 3 of the 2021 paper."""

from typing import Any

import keras
from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.networks.crf_layer import CRF, crf_loss, on_grid
from csw_ner.networks.gate import Gate
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.transformer import TransformerNetwork
from csw_ner.networks.network import Stages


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


class MoeNetwork(TransformerNetwork):
    """A gate mixes a transformer with a gazetteer encoder, and a CRF reads the mixture."""

    def __init__(self, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer, precision: str) -> None:
        super().__init__(config, labels, featurizer, precision)
        width = featurizer.encoder.hidden_size
        self.dropout = keras.layers.Dropout(config.dropout)
        self.gazetteer_encoder = GazetteerEncoder(config.gazetteer_dim, width, name="gazetteer_encoder")
        self.gate = Gate(use_bias=False, name="gate")
        self.emission = keras.layers.Dense(len(labels), name="emission")
        self.crf = CRF(len(labels), name="crf", dtype=self.dtype)
        self.crf.build()

    def call(self, batch: Stages, training: bool = False) -> Stages:
        stages = self.encode(batch, training) if "ids" in batch else {"encoded": batch["encoded"]}
        mixed = text = self.dropout(ops.cast(stages["encoded"], self.dtype), training=training)
        if self.config.fusion != "none":
            grid = batch["word_grid"]
            listed = self.gazetteer_encoder(on_grid(batch["gazetteer"], grid), mask=grid >= 0)
            listed = ops.take(ops.reshape(listed, (-1, text.shape[-1])), batch["word_cells"], axis=0)
            stages["gazetteer_encoder"] = listed
            mixed = ops.concatenate([text, listed], axis=1)
            if self.config.fusion == "gate":
                mixed, stages["gate"] = self.gate(mixed, text, listed)
        return {**stages, "activations": mixed, "emissions": self.emission(mixed)}

    def loss(self, batch: Stages, stages: Stages) -> Any:
        return crf_loss(self.crf, stages["emissions"], batch, batch["word_grid"])
