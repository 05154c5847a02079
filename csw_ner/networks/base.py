"""What every network gives to training, tagging and the ports."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from csw_ner.corpus.sentence import Sentence
from csw_ner.decoding import Chain
from csw_ner.errors import InputError
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.networks.batching import Batch, Features, map_words
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.resources import Resources
from csw_ner.runtime import thread_count

Stages = dict[str, Any]

TAGGING_BATCH_SIZE = 2048
_MOST_BATCHES_AT_ONCE = 8


@dataclass(frozen=True)
class Group:
    """Weights that one optimizer trains."""

    weights: list[keras.Variable]
    optimizer: keras.Optimizer


@dataclass(frozen=True)
class Phase:
    """A run of epochs. Most networks have one; the 2021 paper's has two."""

    epochs: int
    groups: Callable[[], list[Group]]
    features: Callable[[np.random.Generator], Features]
    """One epoch's features."""
    rate: Callable[[float], float] = lambda _done: 1.0
    """The share of the learning rate to use when a share of the phase is done."""
    clip_norm: float | None = None


class Network(keras.Layer, ABC):
    """Calling a network on a batch gives its named stages, from the first to the last.

    Two are always there, with a row for each word: `activations`, which crfsuite can stack, and `emissions`,
    a score for each of `bio_labels(types)`.
    """

    def __init__(self, config: Any, types: Sequence[str], featurizer: Any) -> None:
        super().__init__(name=config.network)
        self.config = config
        self.types = tuple(types)
        self.featurizer = featurizer
        self._compiled = _Compiled()

    @classmethod
    @abstractmethod
    def create(cls, config: Any, types: Sequence[str], train: Inputs, precision: str) -> Self:
        """An untrained network for this training data."""

    @classmethod
    @abstractmethod
    def restore(cls, config: Any, types: Sequence[str], folder: Path, resources: Resources, precision: str) -> Self:
        """The network whose featurizer was saved in `folder`, still without its weights."""

    @abstractmethod
    def loss(self, batch: Stages, stages: Stages) -> Any:
        """The batch's mean loss."""

    @abstractmethod
    def chain(self) -> Chain:
        """The transition scores that go with the emissions."""

    @abstractmethod
    def phases(self, train: Inputs) -> list[Phase]:
        """How the network is trained."""

    def build(self, batch_shape: Any) -> None:
        """Each layer builds when it is first called, so those that a recipe leaves out get no weights."""

    def build_on_example(self, resources: Resources) -> Self:
        example = Inputs([Sentence(["a"])], Resources(Gazetteer(), resources.vectors, resources.pos))
        self(self.featurizer.encode(example).batch(np.array([0])))
        return self

    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        """Some stages of one batch, or all. Each choice is compiled once, and computes nothing else."""
        key = (stages and tuple(stages), tuple(batch))
        if key not in self._compiled.functions:

            def chosen(inputs: Stages) -> Stages:
                # TensorFlow gives a plain dict back in alphabetical order.
                return OrderedDict(item for item in self(inputs).items() if stages is None or item[0] in stages)

            self._compiled.functions[key] = compile_for(batch, chosen)
        return {name: value.numpy() for name, value in self._compiled.functions[key](batch).items()}

    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        """Per-word stages for all the sentences."""
        features = self.featurizer.encode(inputs)
        threads = min(thread_count(), _MOST_BATCHES_AT_ONCE) if self.config.is_small else 1
        return map_words(lambda batch: self.run(batch, stages), features, TAGGING_BATCH_SIZE, threads, description)

    def named_weights(self) -> dict[str, keras.Variable]:
        """The weights, under the names that they are saved by."""
        return {weight.path.removeprefix(f"{self.name}/"): weight for weight in self.weights}

    def get_arrays(self) -> Batch:
        return {name: weight.numpy() for name, weight in self.named_weights().items()}

    def set_arrays(self, arrays: Batch) -> None:
        weights = self.named_weights()
        check_weights({name: tuple(weight.shape) for name, weight in weights.items()}, arrays)
        for name, weight in weights.items():
            weight.assign(arrays[name])


def check_weights(shapes: dict[str, tuple[int, ...]], arrays: Batch) -> None:
    """Refuse arrays that are not exactly the weights wanted."""
    for fault, names in (("missing", shapes.keys() - arrays), ("unmapped", arrays.keys() - shapes)):
        if names:
            raise InputError(f"{len(names)} weights are {fault}: {', '.join(sorted(names)[:5])}")
    for name, shape in shapes.items():
        if arrays[name].shape != shape:
            raise InputError(f"The weight {name} has the shape {arrays[name].shape}, not {shape}.")


def compile_for(example: Batch, function: Callable[..., Any], *more: tf.TensorSpec) -> Callable[..., Any]:
    """One graph for batches of any size. Only the last axis of a float matrix, its width, is fixed."""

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
