"""8-bit weights for a transformer, and the product that uses them."""

import numpy as np
from onnx import numpy_helper

from csw_ner.networks.batching import Batch
from csw_ner.networks.graph import RUNTIME_DOMAIN, Graph, Session, Value

# Processors without VNNI add pairs of 8-bit products in 16 bits, which overflows if the weights use their full range.
_LARGEST_KERNEL_VALUE = 64
_LARGEST_VALUE = 127
_ZERO_POINT = np.array(128, np.uint8)
_SMALL, _TINY = 1e-2, 1e-12


def scale_name(weight: str) -> str:
    return f"{weight}_scale"


def quantized(graph: Graph, sample: Batch) -> Batch:
    """Return a float32 graph's weights, with its encoder's in int8. `sample` is a batch of any ordinary text."""
    arrays = dict(graph.arrays) | _smoothed(graph, sample)
    for name in graph.tables:
        arrays[name], arrays[scale_name(name)] = _rounded(arrays[name], _LARGEST_VALUE, axis=1)
    for name in graph.large_kernels:
        arrays[name], arrays[scale_name(name)] = _rounded(arrays[name], _LARGEST_KERNEL_VALUE, axis=0)
    return arrays


def _smoothed(graph: Graph, sample: Batch) -> Batch:
    """Apply SmoothQuant (Xiao et al. 2023): scale a large channel down, and its row of the kernel up, to meet halfway.

    Otherwise the one or two large channels would set a row's scale, and leave only a few steps for all the others.
    """
    if not graph.uneven_inputs:
        return {}
    graph.finish({f"{layers[0]}/input": rows for layers, rows in graph.uneven_inputs.items()})
    changed = {}
    for layers, (name, rows) in zip(graph.uneven_inputs, Session(graph).run(sample, None).items()):
        kernels = {f"{layer}/kernel": graph.arrays[f"{layer}/kernel"] for layer in layers}
        in_kernels = np.abs(np.hstack(list(kernels.values()))).max(axis=1)
        factors = np.sqrt(np.maximum(np.abs(rows).max(axis=0), _SMALL) / np.maximum(in_kernels, _SMALL))
        changed[scale_name(name)] = 1 / factors
        changed |= {key: kernel * factors[:, None] for key, kernel in kernels.items()}
    return changed


def int8_product(rows: Value, kernel: Value, kernel_scales: Value) -> Value:
    """Multiply by an int8 kernel. Each row is rounded on a scale of its own.

    A few subwords have activations far larger than the rest, so one scale for a batch would round the others to
    nothing. It would also make a text's result depend on its batch.
    """
    reach = rows.apply("ReduceMax", [1]).apply("Max", rows.apply("ReduceMin", [1]).apply("Neg"), _TINY)
    scales = reach * (1 / _LARGEST_VALUE)
    zero_points = scales.apply("Shape", end=1).apply(
        "ConstantOfShape", value=numpy_helper.from_array(_ZERO_POINT[None])
    )
    rounded = rows.apply("QuantizeLinear", scales.reshape(-1), zero_points, axis=0)
    # ONNX Runtime's own operator, which scales each tile of the product while it is still in the cache.
    product = rounded.apply("MatMulIntegerToFloat", kernel, 1.0, kernel_scales, _ZERO_POINT, domain=RUNTIME_DOMAIN)
    return product * scales


def _rounded(matrix: np.ndarray, largest: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    reach = np.maximum(matrix.max(axis, keepdims=True), -matrix.min(axis, keepdims=True))
    scales = np.maximum(reach, _TINY) / largest
    steps = matrix / scales
    return np.rint(steps, out=steps).astype(np.int8), scales
