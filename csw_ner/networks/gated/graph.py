"""The 2018 network as an ONNX graph. The Keras layers of the same names give the equations."""

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.graph import Graph, Value
from csw_ner.networks.words import WordFeaturizer
from csw_ner.resources.pos import TAGS


def gated_stages(graph: Graph, config: GatedConfig, labels: Labels, featurizer: WordFeaturizer) -> dict[str, Value]:
    words, width = _words(graph, config, featurizer)
    context = _trigram_bilstm(graph, words, width, config.lstm_units)
    characters = _char_cnn(graph, config, len(featurizer.alphabet) + 2)[graph.input("spelling")]
    stages = {"words": words, "bilstm": context, "char_cnn": characters}

    mixed_width = 2 * config.lstm_units
    if config.gate == "none":
        stages["mixed"], mixed_width = graph.concatenate([context, characters]), 2 * mixed_width
    else:
        signal, signal_width = (words, width) if config.gate == "word" else (context, mixed_width)
        gates = mixed_width if config.fine_gate else 1
        stages["gate"] = graph.dense(signal, "gate/dense", signal_width, gates, "sigmoid")
        stages["mixed"] = characters + stages["gate"] * (context - characters)

    beside = [name for name in ("gazetteer", "shapes") if name in graph.example]
    hidden = graph.concatenate([stages["mixed"], *map(graph.input, beside)])
    hidden_width = mixed_width + sum(graph.example[name].shape[1] for name in beside)
    units = config.dense_units
    hidden = graph.dense(hidden, "dense_0", hidden_width, units, config.dense_activation)
    for number in range(config.context_layers):
        window = _with_zero_row(hidden)[_neighbours(graph, 2**number)].reshape(-1, 3 * units)
        stages["context"] = hidden = hidden + graph.dense(window, f"context/dense_{number}", 3 * units, units, "relu")
    stages["activations"] = hidden = graph.dense(hidden, "dense_1", units, units, config.dense_activation)
    stages["segmentation"] = graph.dense(hidden, "segmentation", units, 1)
    stages["emissions"] = graph.dense(hidden, "categorization", units, len(labels)).apply("LogSoftmax")
    return stages


def _words(graph: Graph, config: GatedConfig, featurizer: WordFeaturizer) -> tuple[Value, int]:
    """Return what the BiLSTM reads, and its width."""
    learned = {
        "word_ids": ("word_embedding", featurizer.word_rows + 1, config.word_dim),
        "pos": ("pos_embedding", len(TAGS), config.pos_dim),
    }
    parts, width = [], 0
    for name in (name for name in ("vectors", "word_ids", "pos", "shapes") if name in graph.example):
        if name in learned:
            layer, rows, columns = learned[name]
            parts.append(graph.weight(f"{layer}/embeddings", rows, columns)[graph.input(name)])
        else:
            columns = graph.example[name].shape[1]
            parts.append(graph.input(name))
        width += columns
    return graph.concatenate(parts), width


def _neighbours(graph: Graph, reach: int) -> Value:
    """Return, for each word, the rows `reach` before it, at it and `reach` after it.

    Beyond the sentence, the row is −1.
    """
    sentence = graph.input("follows").apply("Not").astype(np.int64).apply("CumSum", 0)
    rows = graph.arange(sentence.length()).column() + np.array([-reach, 0, reach])
    sentence_there = sentence.apply("Pad", [reach, reach])[rows + reach]
    return sentence_there.apply("Equal", sentence.column()).apply("Where", rows, -1)


def _with_zero_row(matrix: Value) -> Value:
    """Append a row of zeros, which index −1 then finds."""
    return matrix.apply("Pad", [0, 0, 1, 0])


def _trigram_bilstm(graph: Graph, words: Value, width: int, units: int) -> Value:
    trigram = _neighbours(graph, 1).transpose(1, 0)
    words = _with_zero_row(words)
    states = []
    for side, order in (("forward", (0, 1, 2)), ("backward", (2, 1, 0))):
        kernel = graph.weight(f"bilstm/{side}_kernel", width, 4 * units)
        recurrent = graph.weight(f"bilstm/{side}_recurrent_kernel", units, 4 * units)
        projected = words.apply("Gemm", kernel, graph.weight(f"bilstm/{side}_bias", 4 * units))
        entry, _, candidate, output = projected[trigram[order[0]]].split(4, axis=1)
        memory = entry.apply("Sigmoid") * candidate.apply("Tanh")
        state = output.apply("Sigmoid") * memory.apply("Tanh")
        for step in order[1:]:
            entry, forget, candidate, output = state.apply("Gemm", recurrent, projected[trigram[step]]).split(4, axis=1)
            memory = forget.apply("Sigmoid") * memory + entry.apply("Sigmoid") * candidate.apply("Tanh")
            state = output.apply("Sigmoid") * memory.apply("Tanh")
        states.append(state)
    return graph.concatenate(states)


def _char_cnn(graph: Graph, config: GatedConfig, alphabet_size: int) -> Value:
    taps, filters = config.kernel_size, config.filters
    embedding = graph.weight("char_cnn/embedding/embeddings", alphabet_size, config.char_dim)
    kernels = [
        graph.weight(f"char_cnn/conv_{number}/kernel", taps, width, filters)
        for number, width in enumerate((config.char_dim, filters))
    ]
    biases = [graph.weight(f"char_cnn/conv_{number}/bias", filters) for number in range(2)]
    characters = graph.input("characters")
    mask = characters.apply("Greater", 0).astype(np.float32).column()
    # The last position is a gap, so it also stands in for those beyond either end.
    count = characters.length()
    windows = (graph.arange(count).column() + (np.arange(taps) - (taps - 1) // 2)).apply("Clip", -1, count - 1)

    # The first convolution is linear in the embeddings, so it is a table with a row for each tap and character.
    without_gap = embedding * (np.arange(alphabet_size) > 0).astype(np.float32)[:, None]
    table = (without_gap @ kernels[0]).reshape(-1, filters)
    rows = (characters[windows] + alphabet_size * np.arange(taps)).transpose(1, 0)
    hidden = (graph.node("Sum", *(table[rows[tap]] for tap in range(taps))) + biases[0]).apply("Relu") * mask
    hidden = hidden[windows].reshape(-1, taps * filters).apply("Gemm", kernels[1].reshape(-1, filters), biases[1])
    hidden = hidden.apply("Relu") * mask

    spellings = _positions_by_spelling(graph)
    if config.pooling == "max":
        pooled = hidden[spellings].apply("ReduceMax", [0], keepdims=0)
    else:
        total, length = (values[spellings].apply("ReduceSum", [0], keepdims=0) for values in (hidden, mask))
        pooled = total / length.apply("Max", 1.0)
    return graph.dense(pooled, "char_cnn/dense", filters, 2 * config.lstm_units, config.char_activation)


def _positions_by_spelling(graph: Graph) -> Value:
    """Return a column of positions for each spelling. A short one is filled up with its last, which is a gap."""
    owners = graph.input("owners")
    next_owners = graph.concatenate([owners[1:], [-1]], axis=0)
    last = owners.apply("Equal", next_owners).apply("Not").apply("NonZero").reshape(-1)
    first = graph.concatenate([[0], last[:-1] + 1], axis=0)
    longest = (last - first + 1).apply("ReduceMax", keepdims=0)
    return (graph.arange(longest).column() + first).apply("Min", last)
