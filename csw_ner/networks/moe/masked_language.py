"""Continued pretraining: the encoder's own masked-language task, on text like the user's (Gururangan et al. 2020)."""

from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.networks.batching import Batch, starts_of
from csw_ner.networks.encoders.architectures import SUBWORDS
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeatures, MoeFeaturizer, Windows
from csw_ner.networks.moe.schedule import warmup_then_decay
from csw_ner.networks.moe.transformer import LayerNorm, TransformerNetwork
from csw_ner.networks.network import Stages
from csw_ner.networks.schedule import Group, Phase

# Wettig et al. (2023) find 20% best for a model of base size. The other two are BERT's.
_PREDICTED_SHARE = 0.2
_MASKED, _RANDOM = 0.8, 0.1


class MaskedLanguageModel(TransformerNetwork):
    """It chooses among the subwords of its text, which in tweets are a tenth of XLM-R's."""

    def __init__(self, featurizer: MoeFeaturizer, text: Inputs, precision: str) -> None:
        super().__init__(featurizer.config, Labels([]), featurizer, precision)
        self.text = featurizer.encode(text)
        self.vocabulary = np.unique(np.concatenate([windows.ids for windows in self.text.windows]))
        encoder = featurizer.encoder
        self.transform = keras.layers.Dense(encoder.hidden_size, "gelu", name="transform")
        self.transform_norm = LayerNorm(epsilon=encoder.layer_norm_eps, name="transform_norm")
        self.subword_bias = self.add_weight(self.vocabulary.shape, "zeros", name="subword_bias")
        shape = (encoder.hidden_size, len(self.vocabulary))
        self.table = self.add_weight(shape, "zeros", trainable=False, name="table")
        self(self.masked(np.random.default_rng(0)).batch(np.arange(1)))
        self._start_from(Pretrained.find(featurizer.origin))

    @staticmethod
    def config_for(tagger: MoeConfig) -> MoeConfig:
        """Keep only the keys that shape the encoder and its input, so that a search over the others pretrains once."""
        return MoeConfig(
            **tagger.model_dump(include={"encoder", "window", "placeholders", "frozen_layers"}),
            fusion="none",
            epochs=tagger.pretraining_epochs,
            batch_size=1024,
            learning_rate=1e-4,
        )

    def _start_from(self, pretrained: Pretrained) -> None:
        arrays = dict(pretrained.arrays()) | pretrained.language_head()
        used = {"table": arrays[SUBWORDS][self.vocabulary].T, "subword_bias": arrays["subword_bias"][self.vocabulary]}
        self.set_arrays(arrays | used)

    def trained_blocks(self) -> Batch:
        names = self.featurizer.encoder.weight_shapes()
        return self.get_arrays(name for name in self.trained_names() if name in names)

    def call(self, batch: Stages, training: bool = False) -> Stages:
        encoded = self.encode(batch, training)["encoded"]
        return {"logits": self.transform_norm(self.transform(encoded)) @ self.table + self.subword_bias}

    def loss(self, batch: Stages, stages: Stages) -> Any:
        return ops.mean(ops.sparse_categorical_crossentropy(batch["targets"], stages["logits"], from_logits=True))

    def phases(self) -> list[Phase]:
        group = Group(self.trained_names(), "adam", self.config.learning_rate)
        return [Phase(self.config.epochs, [group], self.masked, partial(warmup_then_decay, self.config.warmup))]

    def masked(self, rng: np.random.Generator) -> MoeFeatures:
        """Return the text, with the subwords to predict standing where a tagger has its words."""
        masked, targets = zip(*(self._masked(windows, rng) for windows in self.text.windows))
        by_word = {"targets": np.searchsorted(self.vocabulary, np.concatenate(targets)).astype(np.int32)}
        return replace(self.text, lengths=np.array(list(map(len, targets))), windows=masked, by_word=by_word)

    def _masked(self, windows: Windows, rng: np.random.Generator) -> tuple[Windows, np.ndarray]:
        openings = starts_of(windows.lengths)
        inside = np.delete(np.arange(len(windows.ids)), [*openings, *(openings + windows.lengths - 1)])
        places = rng.choice(inside, max(1, round(_PREDICTED_SHARE * len(inside))), replace=False)
        ids, draws = windows.ids.copy(), rng.random(len(places))
        ids[places[draws < _MASKED]] = self.featurizer.subwords.mask
        random = places[draws > 1 - _RANDOM]
        ids[random] = rng.choice(self.vocabulary, len(random))
        return Windows(ids, windows.lengths, places), windows.ids[places]
