"""Section 3 of the 2021 paper."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.random import default_rng

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import count_entities
from csw_ner.networks.augmentation import augment, downsample_negatives
from csw_ner.networks.batching import Batch, map_words
from csw_ner.networks.crf_layer import CRF, crf_loss, inherited_head, on_grid
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.gate import Gate
from csw_ner.networks.inheritance import for_bits
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeatures, MoeFeaturizer
from csw_ner.networks.moe.transformer import TransformerNetwork
from csw_ner.networks.network import FusedAdam, Group, Phase, Stages
from csw_ner.networks.trained import TrainedMember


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


_SAMPLE_WORDS = 600
_SPREAD = 0.3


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

    def initialize(self, train: Inputs) -> None:
        self.start_encoder_at(Pretrained.find(self.featurizer.origin).arrays(), train)

    def start_encoder_at(self, arrays: Iterable[tuple[str, np.ndarray]], train: Inputs) -> None:
        """Assign the encoder's weights, among which the last block's must be."""
        weights = self.named_weights()
        for name, array in arrays:
            weights[name].assign(array)
        if self.config.standardize:
            self._standardize(train)

    def _standardize(self, train: Inputs) -> None:
        """Move the last LayerNorm so that the encoder's output starts centred, with a set spread.

        One of XLM-R's outputs is always near 18, while words differ by about 0.1. Left so, dropout on that one
        output swamps the gate.
        """
        sample = Inputs(train.sentences[:: max(1, train.lengths.sum() // _SAMPLE_WORDS)], train.resources)
        # Eagerly, since compiling would take longer than these few batches.
        encoded = map_words(
            lambda batch: {
                "encoded": self.encode(keras.tree.map_structure(ops.array, batch), False)["encoded"].numpy()
            },
            self.featurizer.encode(sample),
            self.config.batch_size,
        )["encoded"]
        scale = _SPREAD / max(float(encoded.std(axis=0).mean()), _SPREAD / 10)
        gamma, beta = (
            self.named_weights()[f"{self.featurizer.encoder.last_norm}/{leaf}"] for leaf in ("gamma", "beta")
        )
        gamma.assign(scale * gamma)
        beta.assign(scale * (beta - encoded.mean(axis=0)))
        # With no constant output to lean on, the head would take an epoch to learn that most words are `O`.
        entities = count_entities(train.sentences)
        counts = [train.lengths.sum(), *(entities.get(name, 0) + 1 for name in self.labels.types for _ in "BI")]
        self.emission.bias.assign(np.log(np.array(counts) / counts[0]))

    def inherited(self, source: TrainedMember) -> Batch:
        old, arrays = source.arrays, inherited_head(source, self.labels)
        if (projection := "gazetteer_encoder/projection/kernel") in old:
            lists = source.featurizer.gazetteer_types, self.featurizer.gazetteer_types
            arrays[projection] = for_bits(old[projection], 0, *lists)
        return arrays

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

    def optimizer(self) -> keras.Optimizer:
        """Return the head's optimizer. The encoder has one of its own."""
        return FusedAdam(self.config.head_learning_rate)

    def phases(self, train: Inputs) -> list[Phase]:
        config = self.config
        layers = (self.gazetteer_encoder, self.gate, self.emission, self.crf)
        head = [weight for layer in layers for weight in layer.trainable_weights]
        body = [weight for block in self.blocks for weight in block.trainable_weights]

        @cache
        def encoded() -> tuple[Inputs, np.ndarray]:
            """Stage one keeps to one draw of the sentences, so that the encoder runs once."""
            drawn = downsample_negatives(train.sentences, config.entity_free_share, default_rng(0), train.hard)
            sample = replace(train, sentences=drawn, drawn_from=train)
            return sample, self.word_stages(sample, ["encoded"], "Encoding")["encoded"].astype(np.float16)

        def stage_one(rng: np.random.Generator) -> MoeFeatures:
            sample, outputs = encoded()
            features = self.featurizer.encode(sample, self.labels, rng)
            return replace(features, by_word={**features.by_word, "encoded": outputs})

        def stage_two(rng: np.random.Generator) -> MoeFeatures:
            inputs = augment(train, config, rng)
            # A child generator, so that batches come in the same order with and without a gazetteer.
            return self.featurizer.encode(inputs, self.labels, rng.spawn(1)[0])

        def head_only() -> list[Group]:
            return [Group(head, self.optimizer())]

        def everything() -> list[Group]:
            return head_only() + ([Group(body, FusedAdam(config.learning_rate))] if body else [])

        return [
            Phase(config.stage_one_epochs, head_only, stage_one),
            Phase(config.epochs, everything, stage_two, self.warmup_then_decay),
        ]
