"""The implementations that are compared, and what they are run on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.relabelling import relabel, spelled_like
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.model.model import Model
from csw_ner.model.sources import open_model
from csw_ner.networks.batching import Batch
from csw_ner.networks.trained import KerasMember
from csw_ner.networks.twin_names import gradients_in_torch_layout
from csw_ner.runtime import use_exact_arithmetic
from csw_ner.tagging.tagger import Tagger, model_of

if TYPE_CHECKING:
    from csw_ner.networks.network import Network

logger = logging.getLogger(__name__)

# In the file's order, not by length, so that batches hold real padding.
SENTENCES_AT_ONCE = 16

T = TypeVar("T")

LOSS, GRADIENT = "loss", "gradient."


@dataclass(eq=False)
class Sides:
    """One member in Keras and in PyTorch, each in float32 and in float64. Each is made when it is first wanted."""

    member: KerasMember
    prefix: str
    """What its names start with in an ensemble."""

    @property
    def network(self) -> "Network":
        return self.member.network

    @cached_property
    def exact_network(self) -> "Network":
        return self.network.in_float64(self.member.example)

    @cached_property
    def twin(self) -> Any:
        return self._new_twin()

    @cached_property
    def exact_twin(self) -> Any:
        return self._new_twin().double()

    def exact_stages(self, batch: Batch) -> Batch:
        return self.exact_network.run(batch, None)

    def named(self, values: dict[str, T]) -> dict[str, T]:
        return {self.prefix + name: value for name, value in values.items()}

    def loss_and_gradients(self, batch: Batch, *, exact: bool = False) -> tuple[Batch, np.ndarray, Batch]:
        """Return Keras's stages, loss and gradients. The gradients have the twin's names and layout."""
        from csw_ner.networks.step import differentiate

        stages, loss, gradients = differentiate(self.exact_network if exact else self.network, batch)
        return stages, loss, gradients_in_torch_layout(gradients, self.member.featurizer)

    def weights_changed(self) -> None:
        """Call it once `network` has been trained further."""
        for name in ("exact_network", "exact_twin"):
            vars(self).pop(name, None)

    def _new_twin(self) -> Any:
        from csw_ner.networks.twins import TwinNetwork

        return TwinNetwork.of(self.member, self.network.get_arrays()).twin


def open_sides(model: Tagger | StrPath, corpus: Corpus) -> tuple[Model, list[Sides], list[Sentence]]:
    sentences = [sentence for sentence in as_sentences(corpus) if len(sentence)]
    if not sentences:
        raise InputError("There are no sentences to run the model on.")
    loaded = model_of(model) if isinstance(model, Tagger) else open_model(model, "float32")
    loaded.check_is_single("compared with a port")
    use_exact_arithmetic()
    members = (replace(member, precision="float32").in_keras() for member in loaded.members)
    sides = list(map(Sides, members, member_prefixes(loaded)))
    return loaded, sides, sentences


def member_prefixes(model: Model) -> list[str]:
    return [f"{number}." for number in range(len(model.members))] if len(model.members) > 1 else [""]


def with_known_types(model: Model, sentences: Sequence[Sentence]) -> list[Sentence]:
    """Relabel the types that the model lacks as `O`, since a loss needs an output for every label."""
    if any(sentence.tags is None for sentence in sentences):
        raise InputError("Losses and gradients need a labelled corpus.")
    spelled = list(spelled_like(sentences, model.labels.types))
    unknown = sorted(set(Labels.of(spelled).types) - set(model.labels.types))
    if unknown:
        logger.warning("The model has no type %s, so the loss takes those entities for O.", " or ".join(unknown))
    return relabel(spelled, rename=dict.fromkeys(unknown, "O")) if unknown else spelled
