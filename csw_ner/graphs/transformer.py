"""A transformer encoder as part of an ONNX graph, in float32 or with int8 weights."""

import math
from collections.abc import Sequence

import numpy as np

from csw_ner.encoders.base import Encoder
from csw_ner.graphs.graph import Graph, Value
from csw_ner.graphs.int8 import int8_product, scale_name


def encode_words(graph: Graph, encoder: Encoder) -> Value:
    """The last layer's output at each word's first subword."""
    width, inner_width = encoder.hidden_size, encoder.intermediate_size

    def normed(hidden: Value, name: str) -> Value:
        gamma, beta = (graph.weight(f"{name}/{leaf}", width) for leaf in ("gamma", "beta"))
        return hidden.apply("LayerNormalization", gamma, beta, epsilon=float(encoder.layer_norm_eps))

    hidden = normed(_embeddings(graph, encoder), "embeddings/norm")
    cells = graph.input("cells")
    for number in range(encoder.num_hidden_layers):
        layer = f"layer_{number}"
        context = _attention(graph, hidden, layer, encoder)
        if number == encoder.num_hidden_layers - 1:
            # Nothing attends to the last layer's output, so the rest of it is needed only where a word starts.
            first_subwords = graph.input("first_subwords")
            hidden, cells = hidden[first_subwords], cells[first_subwords]
        attended = _dense(graph, context[cells], [f"{layer}/attention_output"], width, width)
        hidden = normed(hidden + attended, f"{layer}/attention_norm")
        inner = _dense(graph, hidden, [f"{layer}/inner"], width, inner_width, is_uneven=True).apply("Gelu")
        hidden = normed(hidden + _dense(graph, inner, [f"{layer}/outer"], inner_width, width), f"{layer}/output_norm")
    return hidden


def _embeddings(graph: Graph, encoder: Encoder) -> Value:
    width, ids = encoder.hidden_size, graph.input("ids")
    summed = graph.table("embeddings/subwords", encoder.vocab_size, width)[ids]
    if (scales := scale_name("embeddings/subwords")) in graph.arrays:
        summed = summed.astype(np.float32) * graph.weight(scales, encoder.vocab_size, 1)[ids]
    if encoder.type_vocab_size:
        summed += graph.weight("embeddings/segments", encoder.type_vocab_size, width)[0]
    positions = graph.weight("embeddings/positions", encoder.max_position_embeddings, width)
    return summed + positions[graph.input("positions")]


def _attention(graph: Graph, hidden: Value, layer: str, encoder: Encoder) -> Value:
    """A row for each cell of the grid, padding included."""
    width, heads = encoder.hidden_size, encoder.num_attention_heads
    grid = graph.input("grid")
    packed = _dense(
        graph, hidden, [f"{layer}/{name}" for name in ("query", "key", "value")], width, width, is_uneven=True
    )
    query, key, value = packed[grid].reshape(0, 0, 3 * heads, -1).transpose(0, 2, 1, 3).split(3, axis=1)
    padding = grid.apply("Less", 0).astype(np.float32).apply("Unsqueeze", [1, 2]) * -1e9
    scores = (query @ key.transpose(0, 1, 3, 2)) * (1 / math.sqrt(width // heads)) + padding
    return (scores.apply("Softmax") @ value).transpose(0, 2, 1, 3).reshape(-1, width)


def _dense(graph: Graph, rows: Value, layers: Sequence[str], inputs: int, units: int, is_uneven: bool = False) -> Value:
    """Dense layers side by side, as one product. What comes out of a layer norm `is_uneven`."""

    def joined(leaf: str, *shape: int) -> Value:
        parts = [graph.weight(f"{layer}/{leaf}", *shape) for layer in layers]
        return graph.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]

    kernel, bias = joined("kernel", inputs, units), joined("bias", units)
    if is_uneven:
        graph.uneven_inputs[tuple(layers)] = rows
    if scale_name(f"{layers[0]}/kernel") in graph.arrays:
        if is_uneven:
            rows *= graph.weight(scale_name(f"{layers[0]}/input"), inputs)
        return int8_product(rows, kernel, joined(scale_name("kernel"), 1, units).reshape(-1)) + bias
    return rows.apply("Gemm", kernel, bias)
