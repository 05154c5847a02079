"""The base class of the Keras networks, their optimizers, and a network as a `keras.Model`."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain
from csw_ner.errors import InputError
from csw_ner.files.arrays import check_weights
from csw_ner.networks.augmentation import augment
from csw_ner.networks.batching import Batch, Features, map_words
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import NetworkFeaturizer, example_batch
from csw_ner.networks.trained import TrainedMember
from csw_ner.runtime import claim_tensorflow, thread_count

Stages = dict[str, Any]

_TAGGING_BATCH_SIZE = 2048
_MOST_BATCHES_AT_ONCE = 8


@dataclass(frozen=True)
class Group:
    """Weights that one optimizer trains."""

    weights: list[keras.Variable]
    optimizer: keras.Optimizer


def weights_except(weights: Iterable[keras.Variable], left_out: Iterable[keras.Variable]) -> list[keras.Variable]:
    """Return the weights that are not left out. They are compared by identity, since `in` would compare values."""
    identities = {id(weight) for weight in left_out}
    return [weight for weight in weights if id(weight) not in identities]


def constant_rate(_done: float) -> float:
    return 1.0


@dataclass(frozen=True)
class Phase:
    """A run of epochs. Most networks have one; the 2021 paper's has two."""

    epochs: int
    groups: Callable[[], list[Group]]
    features: Callable[[np.random.Generator], Features]
    """One epoch's features."""
    rate: Callable[[float], float] = constant_rate
    """The share of the learning rate to use when a share of the phase is done."""


class Network(keras.Layer, ABC):
    """Calling a network on a batch gives its named stages, from the first to the last.

    Two are always there, with a row for each word: `activations`, which crfsuite can stack, and `emissions`,
    a score for each of `labels`. A `CRF` layer named `crf` gives the transition scores that go with them.
    """

    uses_bfloat16 = False

    def __init__(self, config: NetworkConfig, labels: Labels, featurizer: NetworkFeaturizer, precision: str) -> None:
        claim_tensorflow()
        super().__init__(name=config.network)
        self.config = config
        self.labels = labels
        self.featurizer = featurizer
        self._compiled = _Compiled()

    @classmethod
    def create(cls, config: NetworkConfig, labels: Labels, train: Inputs, precision: str) -> Self:
        """Return an untrained network for this training data."""
        featurizer = kind_of(config).part("featurizer").fit(config, labels, train)
        network = cls(config, labels, featurizer, precision)
        network(example_batch(featurizer, train.resources))
        network.initialize(train)
        return network

    @classmethod
    def continuing(
        cls, source: TrainedMember, config: NetworkConfig, labels: Labels, train: Inputs, precision: str
    ) -> Self:
        """Return a network that starts where `source` ended, with this training data's labels and characters."""
        featurizer = source.featurizer.extended(config, labels, train)
        return cls._starting_at(source, config, labels, featurizer, train, precision)

    @classmethod
    def _starting_at(
        cls,
        source: TrainedMember,
        config: NetworkConfig,
        labels: Labels,
        featurizer: NetworkFeaturizer,
        train: Inputs,
        precision: str,
    ) -> Self:
        network = cls(config, labels, featurizer, precision)
        network(example_batch(featurizer, train.resources))
        network.set_arrays({**source.arrays, **network.inherited(source)})
        return network

    def inherited(self, source: TrainedMember) -> Batch:
        """Return those of the source's weights that must be laid out anew, as when the types have changed."""
        return {}

    def initialize(self, train: Inputs) -> None:
        """Set any weights that should not start at random."""

    @abstractmethod
    def loss(self, batch: Stages, stages: Stages) -> Any:
        """Return the batch's mean loss, against the `targets` or the `allowed` labels of `Inputs.targets`."""

    @abstractmethod
    def optimizer(self) -> keras.Optimizer:
        """Return a new optimizer."""

    def groups(self) -> list[Group]:
        """Return the weights with their optimizers. By default, one optimizer trains them all."""
        return [Group(self.trainable_weights, self.optimizer())]

    def phases(self, train: Inputs) -> list[Phase]:
        """Return how the network is trained. The default, for networks that read words, makes every epoch alike."""

        @lru_cache(maxsize=1)
        def encoded(inputs: Inputs) -> Any:
            return self.featurizer.encode(inputs, self.labels)

        def features(rng: np.random.Generator) -> Features:
            own: Features = encoded(augment(train, self.config, rng)).with_rare_words_unseen(rng)
            return own

        return [Phase(self.config.epochs, self.groups, features)]

    def chain(self) -> Chain:
        return Chain.in_weights(self.named_weights(), len(self.labels))

    def build(self, batch_shape: Any) -> None:
        """Build nothing yet. Each layer builds when first called, so those that a recipe leaves out get no weights."""

    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        """Return some stages of one batch, or all. Each choice is compiled once, and computes nothing else."""
        claim_tensorflow()
        key = (stages and tuple(stages), tuple(batch))
        if key not in self._compiled.functions:

            def chosen(inputs: Stages) -> Stages:
                # TensorFlow gives a plain dict back in alphabetical order.
                return OrderedDict(item for item in self(inputs).items() if stages is None or item[0] in stages)

            self._compiled.functions[key] = compile_for(batch, chosen)
        return {name: value.numpy() for name, value in self._compiled.functions[key](batch).items()}

    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        """Return per-word stages for all the sentences."""
        return self.stages_of(self.featurizer.encode(inputs), stages, description)

    def stages_of(self, features: Features, stages: Sequence[str], description: str | None = None) -> Batch:
        threads = min(thread_count(), _MOST_BATCHES_AT_ONCE) if self.config.runs_best_on_one_thread else 1
        return map_words(lambda batch: self.run(batch, stages), features, _TAGGING_BATCH_SIZE, threads, description)

    def in_float64(self, example: Batch) -> Self:
        """Return a copy that rounds so little that float32 results can be judged by it."""
        usual = keras.config.dtype_policy()
        keras.config.set_dtype_policy("float64")
        try:
            copy = type(self)(self.config, self.labels, self.featurizer, "float64")
            copy(example)
        finally:
            keras.config.set_dtype_policy(usual)
        copy.set_arrays(self.get_arrays())
        return copy

    def named_weights(self) -> dict[str, keras.Variable]:
        """Return the weights, under the names that they are saved by."""
        return {weight.path.removeprefix(f"{self.name}/"): weight for weight in self.weights}

    def get_arrays(self) -> Batch:
        return {name: weight.numpy() for name, weight in self.named_weights().items()}

    def set_arrays(self, arrays: Batch) -> None:
        weights = self.named_weights()
        check_weights({name: tuple(weight.shape) for name, weight in weights.items()}, arrays)
        for name, weight in weights.items():
            weight.assign(arrays[name])


def compile_for(example: Batch, function: Callable[..., Any], *more: tf.TensorSpec) -> Callable[..., Any]:
    """Compile one graph for batches of any size. Only the last axis of a float matrix, its width, is fixed."""

    def spec(array: np.ndarray) -> tf.TensorSpec:
        has_width = array.ndim > 1 and array.dtype.kind == "f"
        return tf.TensorSpec([None] * (array.ndim - 1) + [array.shape[-1] if has_width else None], array.dtype)

    signature = [{name: spec(array) for name, array in example.items()}, *more]
    compiled: Callable[..., Any] = tf.function(function, input_signature=signature, autograph=False)
    return compiled


class _Compiled:
    """A holder that Keras does not look into, as it would look into a dict."""

    def __init__(self) -> None:
        self.functions: dict[object, Callable[..., Any]] = {}


class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam, with each weight updated by one kernel in place of a dozen passes over memory."""

    def _backend_update_step(self, gradients: Any, variables: Any, learning_rate: Any) -> None:
        step = tf.cast(self.iterations + 1, tf.float32)
        shared = {
            "beta1_power": tf.pow(self.beta_1, step),
            "beta2_power": tf.pow(self.beta_2, step),
            "lr": tf.convert_to_tensor(learning_rate),
            "beta1": tf.constant(self.beta_1),
            "beta2": tf.constant(self.beta_2),
            "epsilon": tf.constant(self.epsilon),
        }
        for gradient, variable in zip(gradients, variables):
            index = self._get_variable_index(variable)
            moments = {"m": self._momentums[index].handle, "v": self._velocities[index].handle}
            tf.raw_ops.ResourceApplyAdam(var=variable.handle, grad=gradient, **moments, **shared)


OPTIMIZERS = {"adam": FusedAdam, "nadam": keras.optimizers.Nadam, "rmsprop": keras.optimizers.RMSprop}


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
        """Count the weights, with any frozen table that is kept outside TensorFlow."""
        return sum(layer.count_params() for layer in self.layers)

    def featurize(self, sentences: Iterable[Sequence[str]]) -> Batch:
        """Return one batch of the network's inputs, from lists of tokens."""
        inputs = self._prepare([Sentence(tokens) for tokens in sentences])
        if not inputs.sentences:
            raise InputError("A batch needs at least one word.")
        return self.network.featurizer.encode(inputs).batch(np.arange(len(inputs.sentences)))

    def call(self, batch: Stages, training: bool = False) -> Any:
        return self.network(batch, training=training)
