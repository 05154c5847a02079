"""8-bit weights for a transformer, and the product that uses them."""

import numpy as np
from onnx import numpy_helper

from csw_ner.encoders.base import is_encoder_weight
from csw_ner.features.batching import Batch
from csw_ner.graphs.graph import RUNTIME_DOMAIN, Value

# Processors without VNNI add pairs of 8-bit products in 16 bits, which overflows if the weights use their full range.
_LARGEST_KERNEL_VALUE = 64
_LARGEST_VALUE = 127
_ZERO_POINT = np.array(128, np.uint8)
_TINY = 1e-12


def scale_name(weight: str) -> str:
    return f"{weight}_scale"


def quantized(arrays: Batch) -> Batch:
    """The encoder's kernels in int8 with a scale for each column, and its subwords with one for each row."""
    converted = dict(arrays)
    for name, array in arrays.items():
        if name == "embeddings/subwords":
            converted[name], converted[scale_name(name)] = _rounded(array, _LARGEST_VALUE, axis=1)
        elif is_encoder_weight(name) and name.endswith("/kernel"):
            converted[name], converted[scale_name(name)] = _rounded(array, _LARGEST_KERNEL_VALUE, axis=0)
    return converted


def int8_product(rows: Value, kernel: Value, kernel_scales: Value) -> Value:
    """Each row is rounded on a scale of its own.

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
