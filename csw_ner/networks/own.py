"""The base of a user's own network: padded arrays in, activations out, and the rest done for it."""

# ruff: noqa: E402
from csw_ner.networks.trained import TrainedMember
from csw_ner.networks.words import INPUTS_BY_WORD
from csw_ner.runtime import start_tensorflow

start_tensorflow()  # before Keras is imported, so that it is set up as for the other networks

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import keras
import tensorflow as tf
from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.errors import InputError
from csw_ner.networks.batching import Batch
from csw_ner.networks.crf_layer import CRF, crf_loss
from csw_ner.networks.inheritance import inherited_crf_head
from csw_ner.networks.kinds import NetworkKind, add_kinds
from csw_ner.networks.member import MemberTask
from csw_ner.networks.network import Network, Stages
from csw_ner.networks.schedule import Group, Schedule
from csw_ner.networks.words import WordConfig, WordFeaturizer


class WordNetwork(Network):
    """Subclass it with `make_layers` and `encode`. A dense layer and a CRF follow, and Adam trains them all.

    Attributes:
        config: The member's keys, as the class that it was registered with.
        vocabulary_size: How many word ids there are. A word's hash picks one, and 0 is padding.
        alphabet_size: How many character ids there are. 0 is padding.

    Example:
        See docs/keras.md.
    """

    config: Any

    def __init__(self, config: WordConfig, labels: Labels, featurizer: WordFeaturizer, precision: str) -> None:
        super().__init__(config, labels, featurizer, precision)
        self.vocabulary_size = featurizer.word_rows + 1
        self.alphabet_size = len(featurizer.alphabet) + 2
        self.make_layers()
        # Recurrent layers do honour a mask, but Keras 3.16 does not mark them so, and warns on every call.
        for layer in self._flatten_layers():
            if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
                layer.supports_masking = True
        self.emission = keras.layers.Dense(len(labels), name="emission")
        self.crf = CRF(len(labels), name="crf")
        self.crf.build()

    @abstractmethod
    def make_layers(self) -> None:
        """Set each layer as an attribute."""

    @abstractmethod
    def encode(self, words: dict[str, Any], mask: Any, training: bool) -> Any:
        """Turn a padded batch into an activation for each word.

        Args:
            words: `word_ids` is `(sentences, time)`, and `characters` is `(sentences, time, letters)`. If the recipe
                gives them, `vectors`, `shapes` and `gazetteer` are `(sentences, time, width)`, and `pos` has ids.
            mask: `(sentences, time)`, and false in padding, which is on the right.
            training: Whether dropout is on.

        Returns:
            `(sentences, time, any width)`.
        """

    def call(self, batch: Stages, training: bool = False) -> Stages:
        grid = _word_grid(batch)
        spellings = _in_rows(batch["characters"], batch["owners"], 0)
        packed = {name: batch[name] for name in INPUTS_BY_WORD if name in batch}
        packed["characters"] = tf.gather(spellings, batch["spelling"])
        # Padding is -1, which takes a row of zeros that is put first.
        words = {name: tf.gather(tf.concat([rows[:1] * 0, rows], 0), grid + 1) for name, rows in packed.items()}
        activations = tf.boolean_mask(self.encode(words, grid >= 0, training), grid >= 0)
        return {"activations": activations, "emissions": self.emission(activations)}

    def loss(self, batch: Stages, stages: Stages) -> Any:
        return crf_loss(self.crf, stages["emissions"], batch, _word_grid(batch))

    def named_weights(self) -> dict[str, keras.Variable]:
        """Name the user's weights by their order, since Keras numbers unnamed layers anew in each process."""
        head = {
            f"{layer.name}/{weight.name}": weight for layer in (self.emission, self.crf) for weight in layer.weights
        }
        own = [weight for weight in self.weights if not any(weight is other for other in head.values())]
        return {f"own/{number}-{weight.name}": weight for number, weight in enumerate(own)} | head


class OwnSchedule(Schedule):
    @classmethod
    def featurizer_for(cls, task: MemberTask) -> Any:
        """Fine-tuning brings new types but no new words, since the package cannot know which weights are tables."""
        return replace(task.source.featurizer, config=task.config) if task.source else super().featurizer_for(task)

    def initialize(self, seed: int) -> None:
        """Keep what the layers' own initializers drew."""

    def inherited(self, source: TrainedMember) -> Batch:
        return inherited_crf_head(source.arrays, source.labels, self.network.labels)

    def groups(self) -> list[Group]:
        return [Group(self.network.trained_names(), "adam", self.network.config.learning_rate)]


Registered = TypeVar("Registered", bound=type[WordNetwork])


def register_network(config: type[WordConfig]) -> Callable[[Registered], Registered]:
    """Let recipes and saved models name a network of your own, in this process and in those that it starts.

    Args:
        config: Its keys. The default of `network` is its name.

    Returns:
        A decorator for a subclass of `WordNetwork`.

    Example:
        @register_network(BiLstmConfig)
        class BiLstm(WordNetwork): ...
    """
    is_config = isinstance(config, type) and issubclass(config, WordConfig)
    if not is_config or not isinstance(name := config.model_fields["network"].default, str):
        raise InputError('register_network takes a subclass of WordConfig with a name, as in network: str = "mine".')

    def register(network: Registered) -> Registered:
        add_kinds({name: NetworkKind(config, WordFeaturizer, network, OwnSchedule)})
        return network

    return register


def _word_grid(batch: Stages) -> Any:
    """Return the row of the word at each sentence and time, or -1."""
    sentences = tf.cumsum(ops.cast(ops.logical_not(batch["follows"]), "int32")) - 1
    return _in_rows(tf.range(tf.size(sentences)), sentences, -1)


def _in_rows(values: Any, rows: Any, padding: int) -> Any:
    """Pad `values` into a matrix by their sorted `rows`.

    `from_value_rowids` would count them, for which a GPU has no deterministic kernel.
    """
    splits = tf.searchsorted(rows, tf.range(rows[-1] + 2))
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False).to_tensor(padding)
