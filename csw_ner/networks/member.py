"""What every kind of member provides: a featurizer, and a function that trains it on a `MemberTask`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.scoring import Scores
from csw_ner.corpus.sentence import Sentence
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, Features
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import Gazetteer

if TYPE_CHECKING:
    from csw_ner.networks.trained import TrainedMember


class Featurizer(Protocol):
    """It holds all that a network learned of its training data apart from the weights, such as an alphabet."""

    @property
    def gazetteer_types(self) -> Sequence[str]:
        """The types of listed names that it reads. If it has any, its batches have `gazetteer`, a row for each word."""

    @classmethod
    def check(cls, config: Any) -> dict[str, str]:
        """Find what `config` names outside the recipe, such as an encoder, and give the hash of each."""

    @classmethod
    def load(cls, config: Any, saved: SavedFolder) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def encode(self, inputs: Inputs, labels: Labels | None = None) -> Features:
        """Return features for tagging or, given `labels`, for training. Those include `inputs.targets(labels)`."""


class NetworkFeaturizer(Featurizer, Protocol):
    """What fine-tuning and the PyTorch twins also need of a neural network's featurizer."""

    @classmethod
    def fit(cls, config: Any, labels: Labels, train: Inputs) -> Self: ...

    def extended(self, config: Any, labels: Labels, train: Inputs) -> Self:
        """Return a featurizer for fine-tuning, which also knows what is new in `train`.

        An entry of a table keeps its row.
        """

    def published_names(self) -> dict[str, str]:
        """Return the twin's names for those of the network's weights that another library has named."""


def example_batch(featurizer: Featurizer, resources: Resources) -> Batch:
    """Return a batch of one word, which shows the names, types and widths of a network's inputs."""
    example = Inputs([Sentence(["a"])], Resources(Gazetteer(), resources.vectors, resources.pos))
    return featurizer.encode(example).batch(np.array([0]))


class Epoch(NamedTuple):
    """A finished epoch. Members count from 0, as in recipe keys, and epochs from 1."""

    member: int
    number: int
    loss: float
    dev_f1: float | None
    dev_scores: Scores | None = None
    dev_loss: float | None = None
    """For each word. It is measured only while dev F1 is 0, and so tells nothing."""
    seconds: float = 0.0
    """Of its optimizer steps."""
    megabytes: float = 0.0
    """The most memory that this phase's steps have taken, beyond the weights."""


History = list[dict[str, Any]]
"""The `loss` and the `dev_f1` of each finished epoch."""


@dataclass(frozen=True)
class MemberTask:
    """All that a member needs to train itself. Its kind's `train` takes one, and returns the member and its history."""

    config: MemberConfig
    labels: Labels
    train: Inputs
    dev: Inputs | None = None
    number: int = 0
    seed: int = 0
    precision: str = "float32"
    source: "TrainedMember | None" = None
    """The member to fine-tune."""
    pretraining_text: Inputs | None = None
    checkpoint: Path | None = None
    """A file for the state after each epoch, from which a killed run resumes."""
    on_epoch: Callable[[Epoch], None] | None = None
    callbacks: Sequence[Any] = ()
    """Keras callbacks."""
