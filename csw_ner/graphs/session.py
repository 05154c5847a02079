"""Running a graph in ONNX Runtime."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from csw_ner.features.batching import Batch
from csw_ner.graphs.graph import Graph

_ERRORS_ONLY = 3


class Session:
    """It has no threads of its own: callers run batches side by side. That is faster, and it survives a fork."""

    def __init__(self, graph: Graph) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        options.enable_mem_pattern = False  # it plans for each shape, and no two batches have the same
        as_value = onnxruntime.OrtValue.ortvalue_from_numpy
        self._weights = [as_value(np.ascontiguousarray(graph.arrays[name])) for name in graph.weights]
        options.add_external_initializers(list(graph.weights), self._weights)
        self._session = onnxruntime.InferenceSession(graph.for_session(), options, ["CPUExecutionProvider"])
        self._tables = {name: np.ascontiguousarray(graph.arrays[name]) for name in graph.tables}
        self._inputs, self._stages = list(graph.inputs), graph.stages

    def run(self, batch: Batch, stages: Sequence[str] | None) -> Batch:
        """Those of the stages that the graph has, or all."""
        wanted = [name for name in self._stages if stages is None or name in stages]
        feed = {name: batch[name] for name in self._inputs} | self._tables
        return dict(zip(wanted, self._session.run(wanted, feed)))
