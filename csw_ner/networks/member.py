"""What a decoder needs of the members under it, whatever they run in."""

from collections.abc import Sequence
from typing import Protocol

from csw_ner.corpus.labels import Labels
from csw_ner.crf.decoding import Chain
from csw_ner.features.batching import Batch
from csw_ner.features.featurizer import Featurizer
from csw_ner.features.inputs import Inputs
from csw_ner.networks.config import MemberConfig


class Member(Protocol):
    """A network in training is one, and so is a trained one in Keras or in ONNX Runtime."""

    @property
    def config(self) -> MemberConfig: ...

    @property
    def labels(self) -> Labels: ...

    @property
    def featurizer(self) -> Featurizer: ...

    def chain(self) -> Chain:
        """The transition scores that go with the stage `emissions`."""

    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        """Those of the stages that it has, each with a row for each word. `description` labels a progress bar."""
