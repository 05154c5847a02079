"""The 2021 network as an ONNX graph. The Keras layers of the same names give the equations."""

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.graphs.graph import Graph, Value
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.transformer_graph import encode_words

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
