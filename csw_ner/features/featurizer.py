"""What turns sentences into one network's inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.features.batching import Batch, Features
from csw_ner.features.inputs import Inputs
from csw_ner.features.resources import Resources
from csw_ner.files.manifest import SavedFolder
from csw_ner.gazetteer.index import Gazetteer


class Featurizer(Protocol):
    """It holds all that a network learned of its training data apart from the weights, such as an alphabet."""

    @property
    def gazetteer_types(self) -> Sequence[str]:
        """The types of listed names that it reads. If it has any, its batches have `gazetteer`, a row for each word."""

    @classmethod
    def check(cls, config: Any) -> dict[str, str]:
        """Find what `config` names outside the recipe, such as an encoder, and give the hash of each."""

    @classmethod
    def fit(cls, config: Any, labels: Labels, train: Inputs) -> Self: ...

    def extended(self, config: Any, labels: Labels, train: Inputs) -> Self:
        """For fine-tuning: all that it knows, and what is new in `train`. An entry of a table keeps its row."""

    @classmethod
    def load(cls, config: Any, saved: SavedFolder) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def published_names(self) -> dict[str, str]:
        """The twin's names for those of the network's weights that another library has named."""

    def encode(self, inputs: Inputs, labels: Labels | None = None) -> Features:
        """Features for tagging or, given `labels`, for training. Those include `inputs.targets(labels)`."""


def example_batch(featurizer: Featurizer, resources: Resources) -> Batch:
    """A batch of one word, which shows the names, types and widths of a network's inputs."""
    example = Inputs([Sentence(["a"])], Resources(Gazetteer(), resources.vectors, resources.pos))
    return featurizer.encode(example).batch(np.array([0]))
