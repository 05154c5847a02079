"""The 2021 network as an ONNX graph, in float32 or int8. The Keras layers of the same names give the equations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.networks.encoders.architectures import SUBWORDS, Encoder
from csw_ner.networks.graph import Graph, Value
from csw_ner.networks.int8 import int8_product, scale_name
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer

# Keras orders an LSTM's gates as input, forget, cell, output, and ONNX as input, output, forget, cell.
_ONNX_GATE_ORDER = [0, 3, 1, 2]


def moe_stages(graph: Graph, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer) -> dict[str, Value]:
    width = mixed_width = featurizer.encoder.hidden_size
    mixed = text = encode_words(graph, featurizer.encoder)
    stages = {"encoded": text}
    if config.fusion != "none":
        stages["gazetteer_encoder"] = listed = _gazetteer_encoder(graph, config.gazetteer_dim, width // 2)
        mixed = graph.concatenate([text, listed])
        if config.fusion == "gate":
            stages["gate"] = (mixed @ graph.weight("gate/dense/kernel", 2 * width, 1)).apply("Sigmoid")
            mixed = listed + stages["gate"] * (text - listed)
        else:
            mixed_width = 2 * width
    graph.check("crf/transitions", len(labels), len(labels))
    return {**stages, "activations": mixed, "emissions": graph.dense(mixed, "emission", mixed_width, len(labels))}


def _gazetteer_encoder(graph: Graph, projection_dim: int, units: int) -> Value:
    bits = graph.example["gazetteer"].shape[1]
    projected = graph.dense(graph.input("gazetteer"), "gazetteer_encoder/projection", bits, projection_dim)
    grid = graph.input("word_grid")
    lengths = grid.apply("GreaterOrEqual", 0).astype(np.int32).apply("ReduceSum", [1], keepdims=0)

    def both_sides(name: str, *inputs: int) -> Value:
        """A weight of the two directions, as `(2, gates, inputs)`."""
        cells = (f"gazetteer_encoder/bilstm/{side}_lstm/lstm_cell" for side in ("forward", "backward"))
        sides = [graph.weight(f"{cell}/{name}", *inputs, 4 * units).reshape(1, -1, 4, units) for cell in cells]
        reordered = graph.concatenate(sides, axis=0).apply("Gather", _ONNX_GATE_ORDER, axis=2)
        return reordered.reshape(2, -1, 4 * units).transpose(0, 2, 1)

    # ONNX has a second bias, for the recurrent product.
    bias = both_sides("bias").reshape(2, -1).apply("Pad", [0, 0, 0, 4 * units])
    weights = both_sides("kernel", projection_dim), both_sides("recurrent_kernel", units), bias
    states = projected[grid.transpose(1, 0)].apply(
        "LSTM", *weights, lengths, direction="bidirectional", hidden_size=units
    )
    return states.transpose(2, 0, 1, 3).reshape(-1, 2 * units)[graph.input("word_cells")]


def encode_words(graph: Graph, encoder: Encoder) -> Value:
    """Return the last layer's output at each word's first subword."""
    operations = _GraphOperations(graph, encoder)
    hidden = encoder.embed(operations, graph.input("ids"), graph.input("positions"))
    for number in range(encoder.num_hidden_layers):
        hidden = encoder.block(operations, f"layer_{number}", hidden)
    return hidden


class _GraphOperations:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self._graph, self._encoder, self._shapes = graph, encoder, encoder.weight_shapes()
        self._normed: set[str] = set()
        self._words_only: Value | None = None

    def look_up(self, name: str, ids: Any) -> Value:
        graph, shape = self._graph, self._shapes[name]
        if name != SUBWORDS:
            return graph.weight(name, *shape)[ids]
        rows = graph.table(name, *shape)[ids]
        if scale_name(name) in graph.arrays:
            return rows.astype(np.float32) * graph.weight(scale_name(name), shape[0], 1)[ids]
        return rows

    def dense(self, name: str, rows: Value) -> Value:
        return self._side_by_side([name], rows)

    def norm(self, name: str, rows: Value) -> Value:
        gamma, beta = (
            self._graph.weight(f"{name}/{leaf}", *self._shapes[f"{name}/{leaf}"]) for leaf in ("gamma", "beta")
        )
        normed = rows.apply("LayerNormalization", gamma, beta, epsilon=float(self._encoder.layer_norm_eps))
        self._normed.add(normed.name)
        return normed

    def gelu(self, rows: Value) -> Value:
        return rows.apply("Gelu")

    def dropout(self, rows: Value) -> Value:
        return rows

    def residual(self, rows: Value, update: Value) -> Value:
        kept, self._words_only = self._words_only, None
        return (rows if kept is None else rows[kept]) + update

    def attend(self, block: str, rows: Value) -> Value:
        width, heads = self._encoder.hidden_size, self._encoder.num_attention_heads
        grid, cells = self._graph.input("grid"), self._graph.input("cells")
        packed = self._side_by_side([f"{block}/{name}" for name in ("query", "key", "value")], rows)
        query, key, value = packed[grid].reshape(0, 0, 3 * heads, -1).transpose(0, 2, 1, 3).split(3, axis=1)
        padding = grid.apply("Less", 0).astype(np.float32).apply("Unsqueeze", [1, 2]) * -1e9
        scores = (query @ key.transpose(0, 1, 3, 2)) * (1 / math.sqrt(width // heads)) + padding
        if block == f"layer_{self._encoder.num_hidden_layers - 1}":
            # Nothing attends to the last layer's output, so the rest of it is needed only where a word starts.
            self._words_only = self._graph.input("first_subwords")
            cells = cells[self._words_only]
        return (scores.apply("Softmax") @ value).transpose(0, 2, 1, 3).reshape(-1, width)[cells]

    def _side_by_side(self, layers: Sequence[str], rows: Value) -> Value:
        """Apply several dense layers as one product."""
        graph, (inputs, units) = self._graph, self._shapes[f"{layers[0]}/kernel"]

        def joined(leaf: str, *shape: int) -> Value:
            parts = [graph.weight(f"{layer}/{leaf}", *shape) for layer in layers]
            return graph.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]

        kernel, bias = joined("kernel", inputs, units), joined("bias", units)
        graph.large_kernels += [f"{layer}/kernel" for layer in layers]
        if is_uneven := rows.name in self._normed:
            graph.uneven_inputs[tuple(layers)] = rows
        if scale_name(f"{layers[0]}/kernel") not in graph.arrays:
            return rows.apply("Gemm", kernel, bias)
        if is_uneven:
            rows *= graph.weight(scale_name(f"{layers[0]}/input"), inputs)
        return int8_product(rows, kernel, joined(scale_name("kernel"), 1, units).reshape(-1)) + bias
