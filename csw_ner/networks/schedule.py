"""How a network starts and what it trains on, whichever framework runs it. Weights go by their names in Keras."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.files.arrays import check_weights
from csw_ner.networks.augmentation import augment
from csw_ner.networks.batching import Batch, Features, plan_batches
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import History, MemberTask
from csw_ner.networks.trained import TrainedMember
from csw_ner.resources.collection import Resources

TAGGING_BATCH_SIZE = 2048
MOST_PASSES = 10


@dataclass(frozen=True)
class Group:
    """Weights that one optimizer trains."""

    weights: list[str]
    optimizer: str
    learning_rate: float


def constant_rate(_done: float) -> float:
    return 1.0


@dataclass(frozen=True)
class Phase:
    """A run of epochs. Most networks have one; the 2021 paper's has two."""

    epochs: int
    groups: list[Group]
    features: Callable[[np.random.Generator], Features]
    """One epoch's features."""
    rate: Callable[[float], float] = constant_rate
    """The share of the learning rate to use when a share of the phase is done."""

    def plan_epoch(self, config: NetworkConfig, rng: np.random.Generator) -> list[Callable[[], Batch]]:
        """Return a function that makes each batch. A small corpus is passed over again until there are enough."""
        plan: list[Callable[[], Batch]] = []
        for _ in range(MOST_PASSES):
            features = self.features(rng)
            plan += [partial(features.batch, rows) for rows in plan_batches(features.sizes, config.batch_size, rng)]
            if len(plan) >= config.min_steps:
                break
        return plan


class Trainer(Protocol):
    """It takes the optimizer steps of one phase."""

    def begin_epoch(self, seed: int) -> None: ...

    def step(self, batch: Batch, rate: float) -> float:
        """Take a step at this share of the learning rate, and return the loss before it."""

    def close(self) -> None:
        """Free the optimizers' state."""

    def optimizer_state(self) -> Batch: ...

    def restore_optimizers(self, state: Batch) -> None: ...


class Hooks:
    """It hears of a run's progress. This one does nothing, and a subclass passes it on to Keras callbacks."""

    @property
    def wants_to_stop(self) -> bool:
        return False

    def begin_epoch(self, trainer: Any, epoch: int, steps: int) -> None: ...

    def begin_step(self, index: int) -> None: ...

    def end_step(self, index: int, loss: float) -> None: ...

    def end_epoch(self, history: History) -> None: ...

    def end(self, history: History) -> None: ...


class Trainable(Protocol):
    """What training needs of a network, in Keras or in PyTorch."""

    config: Any
    labels: Labels
    featurizer: Any

    def shapes(self) -> dict[str, tuple[int, ...]]: ...

    def trained_names(self) -> list[str]: ...

    def get_arrays(self, names: Iterable[str] | None = None) -> Batch:
        """Return these weights, or all. Later steps do not change the arrays."""

    def assign(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None: ...

    def close(self) -> None:
        """Free the weights."""

    def changing_state(self) -> Batch:
        """Return views of all that a step changes. Drop them before the next one."""

    def restore_state(self, state: Batch) -> None: ...

    def stages_of(self, features: Features, stages: Sequence[str], description: str | None = None) -> Batch: ...

    def trainer(self, groups: list[Group], example: Batch, dropout: bool = True) -> Trainer: ...

    def hooks(self, callbacks: Sequence[Any], resources: Resources, epochs: int) -> Hooks: ...


@dataclass
class Schedule(ABC):
    """Each kind of network has one. The defaults suit those that read words."""

    network: Trainable
    train: Inputs
    source: TrainedMember | None = None
    """The member that is being fine-tuned."""

    @classmethod
    def featurizer_for(cls, task: MemberTask) -> Any:
        if task.source:
            return task.source.featurizer.extended(task.config, task.labels, task.train)
        return kind_of(task.config).part("featurizer").fit(task.config, task.labels, task.train)

    def start(self, seed: int) -> None:
        """Give the network its first weights: the source's, or else new ones."""
        if self.source is None:
            self.initialize(seed)
        else:
            arrays = {**self.source.arrays, **self.inherited(self.source)}
            check_weights(self.network.shapes(), arrays)
            self.network.assign(arrays.items())

    @abstractmethod
    def initialize(self, seed: int) -> None: ...

    @abstractmethod
    def inherited(self, source: TrainedMember) -> Batch:
        """Return those of the source's weights that must be laid out anew, as when the types have changed."""

    @abstractmethod
    def groups(self) -> list[Group]:
        """Return the weights that the last phase trains."""

    def phases(self) -> list[Phase]:
        network = self.network

        @lru_cache(maxsize=1)
        def encoded(inputs: Inputs) -> Any:
            return network.featurizer.encode(inputs, network.labels)

        def features(rng: np.random.Generator) -> Features:
            own: Features = encoded(augment(self.train, network.config, rng)).with_rare_words_unseen(rng)
            return own

        return [Phase(network.config.epochs, self.groups(), features)]


def first_value(name: str, shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Draw a weight as Keras would. It is done in numpy so that both frameworks start from the same weights."""
    rng, value = np.random.default_rng([seed, zlib.crc32(name.encode())]), np.zeros(shape)
    if name.endswith("recurrent_kernel"):
        orthogonal, triangular = np.linalg.qr(rng.normal(size=shape[::-1]))
        value = (orthogonal * np.sign(triangular.diagonal())).T
    elif name.endswith("kernel"):
        fans = math.prod(shape[:-2]) * (shape[-2] + shape[-1])
        value = rng.uniform(-1, 1, shape) * math.sqrt(6 / fans)
    elif name.endswith("embeddings"):
        # The 2018 paper gives this range for characters and POS tags.
        value = rng.uniform(-1, 1, shape) * (0.05 if name.startswith("word") else math.sqrt(3 / shape[1]))
    elif "lstm" in name:
        value[shape[0] // 4 : shape[0] // 2] = 1  # an open forget gate
    return value.astype(np.float32)
