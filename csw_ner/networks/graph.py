"""Writing an ONNX graph straight from weights, one operation at a time, and running it in ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from csw_ner.errors import InputError
from csw_ner.files.arrays import Place, check_shape
from csw_ner.networks.batching import Batch

RUNTIME_DOMAIN = "com.microsoft"

_OPSET, _IR_VERSION = 20, 9
_TO_THE_END = 2**62


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Operators and indexing add nodes, and mean what they do in numpy."""

    graph: "Graph"
    name: str

    def __add__(self, other: Any) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.apply("MatMul", other)

    def __getitem__(self, rows: Any) -> "Value":
        if isinstance(rows, slice):
            return self.apply("Slice", [rows.start or 0], [_TO_THE_END if rows.stop is None else rows.stop])
        return self.apply("Gather", rows)

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.node(operator, self, *others, **attributes)

    def reshape(self, *shape: int) -> "Value":
        """Reshape the tensor. 0 keeps the size that an axis has."""
        return self.apply("Reshape", shape)

    def transpose(self, *axes: int) -> "Value":
        return self.apply("Transpose", perm=axes)

    def astype(self, dtype: type) -> "Value":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def column(self) -> "Value":
        return self.reshape(-1, 1)

    def length(self) -> "Value":
        return self.apply("Shape")[0]

    def split(self, parts: int, axis: int) -> list["Value"]:
        return self.graph.nodes("Split", [self], parts, axis=axis, num_outputs=parts)


class Graph:
    """It names the weights that it uses and holds no copy of them, so it is small whatever the network's size."""

    def __init__(self, arrays: Batch, example: Batch) -> None:
        self.arrays = arrays
        self.example = example
        self.inputs: dict[str, None] = {}
        self.weights: dict[str, None] = {}
        self.tables: dict[str, None] = {}
        self.stages: list[str] = []
        self.large_kernels: list[str] = []
        """Those that int8 rounds, as it does the tables."""
        self.uneven_inputs: dict[tuple[str, ...], Value] = {}
        """Values with a few channels far larger than the rest, by the dense layers that read them."""
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str) -> Value:
        """Return an array of the batch. Whole numbers become 64 bits wide, as those of shapes and ranges are."""
        self.inputs[name] = None
        value = Value(self, name)
        return value.astype(np.int64) if self.example[name].dtype.kind == "i" else value

    def weight(self, name: str, *shape: int) -> Value:
        self.check(name, *shape)
        self.weights[name] = None
        return Value(self, name)

    def table(self, name: str, *shape: int) -> Value:
        """Return a weight that is only looked up by row, and so large that it should stay in its file."""
        self.check(name, *shape)
        self.tables[name] = None
        return Value(self, name)

    def check(self, name: str, *shape: int) -> None:
        if name not in self.arrays:
            raise InputError(f"The weight {name} is missing.")
        check_shape(name, self.arrays[name], shape)

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        return self.nodes(operator, inputs, 1, **attributes)[0]

    def nodes(self, operator: str, inputs: Sequence[Any], outputs: int, **attributes: Any) -> list[Value]:
        """Add a node, and return its outputs.

        An input that is no `Value` becomes a constant: a Python float is 32 bits wide, and an int 64.
        """
        names = [f"{operator}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, list(map(self._name_of, inputs)), names, **attributes))
        return [Value(self, name) for name in names]

    def concatenate(self, parts: Sequence[Any], axis: int = 1) -> Value:
        return self.node("Concat", *parts, axis=axis)

    def arange(self, count: Value) -> Value:
        return self.node("Range", 0, count, 1)

    def dense(self, rows: Value, name: str, inputs: int, units: int, activation: str | None = None) -> Value:
        kernel, bias = self.weight(f"{name}/kernel", inputs, units), self.weight(f"{name}/bias", units)
        product = rows.apply("Gemm", kernel, bias)
        return product.apply(activation.title()) if activation else product

    def finish(self, stages: Mapping[str, Value]) -> None:
        """Name the outputs, each a matrix with a row for each word."""
        self.stages = list(stages)
        self._nodes += [helper.make_node("Identity", [value.name], [name]) for name, value in stages.items()]

    def for_session(self) -> bytes:
        """Return the model for `Session`, which hands over the weights from memory and feeds the tables as inputs."""
        weights = [self._external(name, "memory", 0) for name in self.weights]
        return self._serialized(weights, [_described(name, self.arrays[name]) for name in self.tables])

    def beside(self, file: str, places: Mapping[str, Place]) -> bytes:
        """Return a model whose weights lie at `places` in the `file` beside it."""
        weights = [self._external(name, file, places[name].offset) for name in [*self.weights, *self.tables]]
        return self._serialized(weights, [])

    def _name_of(self, value: Any) -> str:
        if isinstance(value, Value):
            return value.name
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)

    def _external(self, name: str, file: str, offset: int) -> Any:
        array = self.arrays[name]
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": file, "offset": offset, "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor

    def _serialized(self, weights: list[Any], more_inputs: list[Any]) -> bytes:
        inputs = [*(_described(name, self.example[name]) for name in self.inputs), *more_inputs]
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["word", None]) for name in self.stages]
        graph = helper.make_graph(self._nodes, "member", inputs, outputs, [*weights, *self._constants])
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, 1 if domain == RUNTIME_DOMAIN else _OPSET) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="csw_ner")
        return bytes(model.SerializeToString())


def _described(name: str, example: np.ndarray) -> Any:
    """Describe a graph input. Only the last axis of a float matrix, its width, is fixed."""
    shape: list[int | None] = [None] * example.ndim
    if example.ndim > 1 and example.dtype.kind == "f":
        shape[-1] = example.shape[-1]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(example.dtype), shape)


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
        """Return those of the stages that the graph has, or all."""
        wanted = [name for name in self._stages if stages is None or name in stages]
        feed = {name: batch[name] for name in self._inputs} | self._tables
        return dict(zip(wanted, self._session.run(wanted, feed)))
