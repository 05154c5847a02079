"""A trained network as plain arrays, and the two runtimes that can run them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from csw_ner.corpus.labels import Labels
from csw_ner.crf.decoding import Chain
from csw_ner.errors import InputError
from csw_ner.files.arrays import array_places, map_arrays, save_arrays
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.batching import Batch, map_words
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.graph import Graph, Session
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import example_batch
from csw_ner.resources.collection import Resources
from csw_ner.runtime import may_use_gpu, tensorflow_is_running, thread_count

if TYPE_CHECKING:
    from csw_ner.networks.network import Network

WEIGHTS = "weights.safetensors"

# Small enough that a layer's output is still in the processor's cache when the next one reads it.
_GRAPH_BATCH_SIZE = 384


@dataclass(frozen=True, eq=False)
class TrainedMember(ABC):
    """The runtime starts on first use, so a member can be loaded, saved and pickled without it."""

    runtime: ClassVar[str]

    config: MemberConfig
    labels: Labels
    featurizer: Any
    """The `Featurizer` of its kind."""
    arrays: Batch
    example: Batch
    """Any batch of its inputs."""
    precision: str = "float32"

    @abstractmethod
    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        """Return some stages of one batch, or all."""

    @abstractmethod
    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        """Return those of the stages that it has, with a row for each word. `description` labels a progress bar."""

    def chain(self) -> Chain:
        """Return the transition scores that go with the stage `emissions`."""
        return Chain.in_weights(self.arrays, len(self.labels))

    @property
    def is_quantized(self) -> bool:
        return any(array.dtype.kind == "i" for array in self.arrays.values())

    def graph(self) -> Graph:
        """Build the ONNX graph. That checks every weight's shape against the recipe, and copies none."""
        graph = Graph(self.arrays, self.example)
        graph.finish(kind_of(self.config).part("graph")(graph, self.config, self.labels, self.featurizer))
        return graph

    def in_keras(self) -> "KerasMember":
        kind_of(self.config).check_has("network")
        if self.is_quantized:
            raise InputError("An int8 model can only tag. Use the model that it was exported from.")
        return KerasMember(**self.__getstate__())

    def in_onnx(self) -> "OnnxMember":
        return OnnxMember(**self.__getstate__())

    def in_usual_runtime(self) -> "Self | OnnxMember":
        """Return the member in ONNX Runtime if it is small. Others stay where a GPU and bfloat16 can serve them."""
        return self.in_onnx() if self.config.runs_best_on_one_thread and kind_of(self.config).graph else self

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.featurizer.save(folder)
        save_arrays(folder / WEIGHTS, self.arrays)

    @classmethod
    def load(
        cls, saved: SavedFolder, config: MemberConfig, labels: Labels, resources: Resources, precision: str
    ) -> "TrainedMember":
        """Open what `save` wrote. The weights are mapped, so only those in use take memory."""
        featurizer = kind_of(config).part("featurizer").load(config, saved)
        arrays, example = map_arrays(saved.file(WEIGHTS)), example_batch(featurizer, resources)
        member = cls(config, labels, featurizer, arrays, example, precision)
        if kind_of(config).graph:
            member.graph()  # refuses sizes that the weights do not have, before any memory is set aside for them
        return member.in_usual_runtime()

    def __getstate__(self) -> dict[str, Any]:
        """Return its fields, without the runtime that it may have started."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class KerasMember(TrainedMember):
    runtime = "keras"

    @cached_property
    def network(self) -> "Network":
        network: Network = kind_of(self.config).part("network")(
            self.config, self.labels, self.featurizer, self.precision
        )
        network(self.example)
        network.set_arrays(self.arrays)
        return network

    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        return self.network.run(batch, stages)

    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        if self._tags_in_onnx:
            return self._in_onnx.word_stages(inputs, stages, description)
        return self.network.stages_of(self.featurizer.encode(inputs), stages, description)

    @cached_property
    def _tags_in_onnx(self) -> bool:
        """On a CPU that spares TensorFlow's start and its memory, unless training has paid for those already."""
        is_from_keras = getattr(self.config, "framework", "keras") == "keras"
        wants_keras = self.precision == "bfloat16" or (is_from_keras and (may_use_gpu() or tensorflow_is_running()))
        return bool(kind_of(self.config).graph) and not (wants_keras and find_spec("tensorflow"))

    @cached_property
    def _in_onnx(self) -> "OnnxMember":
        return self.in_onnx()


class OnnxMember(TrainedMember):
    runtime = "onnx"

    @cached_property
    def _session(self) -> Session:
        return Session(self.graph())

    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        return self._session.run(batch, stages)

    def word_stages(self, inputs: Inputs, stages: Sequence[str], description: str | None = None) -> Batch:
        session, features = self._session, self.featurizer.encode(inputs)
        return map_words(
            lambda batch: session.run(batch, stages), features, _GRAPH_BATCH_SIZE, thread_count(), description
        )

    def save(self, folder: Path) -> None:
        """Also write the graph, for other programs. This one builds it anew, so that no folder supplies code."""
        super().save(folder)
        (folder / "graph.onnx").write_bytes(self.graph().beside(WEIGHTS, array_places(folder / WEIGHTS)))


RUNTIMES: dict[str, type[KerasMember | OnnxMember]] = {"keras": KerasMember, "onnx": OnnxMember}
