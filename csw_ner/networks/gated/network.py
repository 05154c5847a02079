"""Section 2.2 of the 2018 paper."""

from typing import Any

import keras
from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.networks.crf_layer import RULED_OUT
from csw_ner.networks.gate import Gate
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.gated.layers import CharCNN, DilatedContext, TrigramBiLSTM
from csw_ner.networks.network import Network, Stages
from csw_ner.networks.words import WordFeaturizer
from csw_ner.resources.pos import TAGS


class GatedNetwork(Network):
    """A gate mixes a trigram BiLSTM with a char CNN. Two dense layers and two heads follow."""

    config: GatedConfig
    featurizer: WordFeaturizer

    def __init__(self, config: GatedConfig, labels: Labels, featurizer: WordFeaturizer, precision: str) -> None:
        super().__init__(config, labels, featurizer, precision)
        layers = keras.layers
        self.word_embedding = layers.Embedding(featurizer.word_rows + 1, config.word_dim or 1, name="word_embedding")
        self.pos_embedding = layers.Embedding(len(TAGS), config.pos_dim, name="pos_embedding")
        self.embedding_dropout = layers.Dropout(config.embedding_dropout)
        self.bilstm = TrigramBiLSTM(config.lstm_units, config.input_dropout, config.recurrent_dropout, name="bilstm")
        self.output_dropout = layers.Dropout(config.output_dropout)
        self.char_cnn = CharCNN(
            alphabet_size=len(featurizer.alphabet) + 2,
            char_dim=config.char_dim,
            filters=config.filters,
            kernel_size=config.kernel_size,
            units=2 * config.lstm_units,
            pooling=config.pooling,
            activation=config.char_activation,
            dropout=config.embedding_dropout,
            name="char_cnn",
        )
        self.gate = Gate(units=2 * config.lstm_units if config.fine_gate else 1, name="gate")
        self.dense_0 = layers.Dense(config.dense_units, config.dense_activation, name="dense_0")
        self.dense_1 = layers.Dense(config.dense_units, config.dense_activation, name="dense_1")
        self.categorization = layers.Dense(len(labels), name="categorization")
        self.segmentation = layers.Dense(1, name="segmentation")
        if config.context_layers:
            self.context = DilatedContext(
                config.dense_units, config.context_layers, config.context_dropout, name="context"
            )

    def call(self, batch: Stages, training: bool = False) -> Stages:
        parts = [batch["vectors"]] if "vectors" in batch else []
        for name, embedding in (("word_ids", self.word_embedding), ("pos", self.pos_embedding)):
            if name in batch:
                parts.append(self.embedding_dropout(embedding(batch[name]), training=training))
        if "shapes" in batch:
            parts.append(batch["shapes"])
        words = ops.concatenate(parts, axis=1)
        context = self.output_dropout(self.bilstm(parts, batch["follows"], training=training), training=training)
        spellings = self.char_cnn(batch["characters"], batch["owners"], training=training)
        characters = ops.take(spellings, batch["spelling"], axis=0)
        stages = {"words": words, "bilstm": context, "char_cnn": characters}
        if self.config.gate == "none":
            mixed = ops.concatenate([context, characters], axis=1)
        else:
            signal = words if self.config.gate == "word" else context
            mixed, stages["gate"] = self.gate(signal, context, characters)
        stages["mixed"] = mixed
        beside = [batch[name] for name in ("gazetteer", "shapes") if name in batch]
        hidden = self.dense_0(ops.concatenate([mixed, *beside], axis=1))
        if self.config.context_layers:
            stages["context"] = hidden = self.context(hidden, batch["follows"], training=training)
        stages["activations"] = activations = self.dense_1(hidden)
        stages["segmentation"] = self.segmentation(activations)
        stages["emissions"] = ops.log_softmax(self.categorization(activations))
        return stages

    def loss(self, batch: Stages, stages: Stages) -> Any:
        if "allowed" in batch:
            allowed = batch["allowed"]
            categorization = -ops.logsumexp(stages["emissions"] + RULED_OUT * (1 - allowed), axis=1, keepdims=True)
            is_entity = 1 - allowed[:, :1]
            # A word that may be either inside or outside an entity teaches the second head nothing.
            is_known = 1 - allowed[:, :1] * ops.max(allowed[:, 1:], axis=1, keepdims=True)
        else:
            categorization = -ops.sum(batch["targets"] * stages["emissions"], axis=1, keepdims=True)
            is_entity, is_known = 1 - batch["targets"][:, :1], 1.0
        segmentation = is_known * ops.binary_crossentropy(is_entity, stages["segmentation"], from_logits=True)
        return ops.mean(categorization + self.config.segmentation_weight * segmentation)
