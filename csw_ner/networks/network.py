"""The base class of the Keras networks, and a network as a `keras.Model`."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import keras
import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.arrays import check_weights
from csw_ner.networks.batching import Batch, Features, map_words
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.member import History, MemberTask, NetworkFeaturizer, example_batch
from csw_ner.networks.schedule import TAGGING_BATCH_SIZE, Group, Hooks
from csw_ner.networks.step import KerasTrainer, compile_for, release, restore, view_of, views_of
from csw_ner.resources.collection import Resources
from csw_ner.runtime import claim_tensorflow, thread_count, use_exact_arithmetic

Stages = dict[str, Any]

_MOST_BATCHES_AT_ONCE = 8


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

    @staticmethod
    def begin_run(seed: int) -> None:
        """Make all that the next network draws follow from the seed."""
        use_exact_arithmetic()
        keras.utils.set_random_seed(seed)

    @classmethod
    def for_training(cls, task: MemberTask, featurizer: NetworkFeaturizer) -> Self:
        cls.begin_run(task.seed)
        network = cls(task.config, task.labels, featurizer, task.precision)  # type: ignore[arg-type]
        network(example_batch(featurizer, task.train.resources))
        return network

    @abstractmethod
    def loss(self, batch: Stages, stages: Stages) -> Any:
        """Return the batch's mean loss, against the `targets` or the `allowed` labels of `Inputs.targets`."""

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

    def stages_of(self, features: Features, stages: Sequence[str], description: str | None = None) -> Batch:
        threads = min(thread_count(), _MOST_BATCHES_AT_ONCE) if self.config.runs_best_on_one_thread else 1
        return map_words(lambda batch: self.run(batch, stages), features, TAGGING_BATCH_SIZE, threads, description)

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

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(weight.shape) for name, weight in self.named_weights().items()}

    def trained_names(self) -> list[str]:
        return [name for name, weight in self.named_weights().items() if weight.trainable]

    def get_arrays(self, names: Iterable[str] | None = None) -> Batch:
        weights = self.named_weights()
        return {name: view_of(weights[name]) for name in (weights if names is None else names)}

    def assign(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        weights = self.named_weights()
        for name, array in arrays:
            weights[name].assign(array)

    def set_arrays(self, arrays: Batch) -> None:
        check_weights(self.shapes(), arrays)
        self.assign(arrays.items())

    def close(self) -> None:
        release(self.weights)

    def changing_state(self) -> Batch:
        return views_of(self._changing())

    def restore_state(self, state: Batch) -> None:
        restore(self._changing(), state)

    def _changing(self) -> list[Any]:
        """Return the trained weights, and the states of dropout's random generators."""
        frozen = set(map(id, self.non_trainable_weights))
        return [variable for variable in self.variables if id(variable) not in frozen]

    def trainer(self, groups: list[Group], example: Batch, dropout: bool = True) -> KerasTrainer:
        return KerasTrainer(self, groups, example, dropout)

    def hooks(self, callbacks: Sequence[Any], resources: Resources, epochs: int) -> "KerasHooks":
        model = MemberModel(self, lambda sentences: Inputs(sentences, resources))
        return KerasHooks(keras.callbacks.CallbackList(list(callbacks), model=model, epochs=epochs, verbose=0))


class _Compiled:
    """A holder that Keras does not look into, as it would look into a dict."""

    def __init__(self) -> None:
        self.functions: dict[object, Callable[..., Any]] = {}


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


class KerasHooks(Hooks):
    """It tells Keras callbacks of a run, as `fit` would."""

    def __init__(self, callbacks: keras.callbacks.CallbackList) -> None:
        self._callbacks, self._has_begun = callbacks, False

    @property
    def wants_to_stop(self) -> bool:
        return bool(self._callbacks.model.stop_training)

    def begin_epoch(self, trainer: Any, epoch: int, steps: int) -> None:
        self._callbacks.params["steps"], self._callbacks.model.optimizer = steps, trainer.optimizers[0]
        if not self._has_begun:
            self._callbacks.on_train_begin()
            self._has_begun = True
        self._callbacks.on_epoch_begin(epoch)

    def begin_step(self, index: int) -> None:
        self._callbacks.on_train_batch_begin(index)

    def end_step(self, index: int, loss: float) -> None:
        self._callbacks.on_train_batch_end(index, {"loss": loss})

    def end_epoch(self, history: History) -> None:
        self._callbacks.on_epoch_end(len(history) - 1, _logs(history))

    def end(self, history: History) -> None:
        if self._has_begun:
            self._callbacks.on_train_end(_logs(history))


def _logs(history: History) -> dict[str, float]:
    """Return the latest epoch's loss and dev F1, under the names that Keras gives to such values."""
    last = history[-1]
    return {"loss": last["loss"], **({} if last["dev_f1"] is None else {"val_f1": last["dev_f1"]})}
