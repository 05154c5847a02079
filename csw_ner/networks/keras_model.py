"""A member network as a `keras.Model`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import keras
import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.features.batching import Batch
from csw_ner.features.inputs import Inputs
from csw_ner.networks.network import Network, Stages


class MemberModel(keras.Model):
    """What `Tagger.keras_model` gives, and what callbacks know as `self.model`.

    Calling it on a batch gives the network's stages by name, with a row for each word of each sentence in turn.

    Example:
        model(model.featurize([["Vamos", "a", "Lima"]]))["emissions"]
    """

    def __init__(self, network: Network, prepare: Callable[[Sequence[Sentence]], Inputs]) -> None:
        super().__init__(name=network.name)
        self.network = network
        self._prepare = prepare
        self.optimizer: keras.Optimizer | None = None
        self.stop_training = False
        self.built = True

    @property
    def layers(self) -> list[keras.Layer]:
        """The network's own, less those that its recipe leaves out."""
        return [layer for layer in self.network._flatten_layers(include_self=False, recursive=False) if layer.built]

    def count_params(self) -> int:
        """With any frozen table that is kept outside TensorFlow."""
        return sum(layer.count_params() for layer in self.layers)

    def featurize(self, sentences: Iterable[Sequence[str]]) -> Batch:
        """One batch of the network's inputs, from lists of tokens."""
        inputs = self._prepare([Sentence(tokens) for tokens in sentences])
        if not inputs.sentences:
            raise InputError("A batch needs at least one word.")
        return self.network.featurizer.encode(inputs).batch(np.arange(len(inputs.sentences)))

    def call(self, batch: Stages, training: bool = False) -> Any:
        return self.network(batch, training=training)
