"""Mistakes that people make in porting. Each is made on our side too, to see whether that gives the port's values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Any

import numpy as np

from csw_ner.networks.batching import Batch
from csw_ner.ports.stages import Stage

_GATES = ("input", "forget", "cell", "output")


@dataclass(frozen=True)
class Mistake:
    """What to say of it, and the weights, inputs and recipe keys that it amounts to."""

    hint: str
    weights: Batch = field(default_factory=dict)
    inputs: Batch = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)

    def result(self, stage: Stage, batch: Batch) -> np.ndarray:
        member = stage.run.sides.member
        if self.keys:
            member = replace(member, config=member.config.model_copy(update=self.keys))
        member.network.assign(self.weights.items())
        try:
            return member.run(batch | self.inputs, None)[stage.own_name]
        finally:
            member.network.assign((name, member.arrays[name]) for name in self.weights)


def mistakes_at(stage: Stage, batch: Batch) -> Iterator[Mistake]:
    """Yield the mistakes that would first show at this stage. `batch` is one sentence."""
    member = stage.run.sides.member
    weights = {name: array for name, array in member.arrays.items() if stage.run.stage_of(name) == stage.own_name}
    yield from _in_lstm({name: array for name, array in weights.items() if "lstm" in name})
    yield from _in_layers({name: array for name, array in weights.items() if "lstm" not in name})
    if "ids" in batch:
        yield from _in_transformer(stage, weights, batch)
    elif stage.own_name == "char_cnn":
        ours, other = ("max", "average") if getattr(member.config, "pooling", "") == "max" else ("average", "max")
        yield Mistake(f"It has {other} pooling, where ours has {ours} pooling.", keys={"pooling": other})
    elif stage.own_name in ("context", "activations") and (ours := getattr(member.config, "dense_activation", "")):
        other = "tanh" if ours == "relu" else "relu"
        yield Mistake(f"It differs by an activation: {other} where ours has {ours}.", keys={"dense_activation": other})


def _in_lstm(weights: Batch) -> Iterator[Mistake]:
    if not weights:
        return
    gates = {name: np.split(array, 4, axis=-1) for name, array in weights.items()}
    for order in list(permutations(range(4)))[1:]:
        read_as = ", ".join(_GATES[order.index(place)] for place in range(4))
        yield Mistake(
            f"It has the LSTM's gates in another order: it reads the weights as {read_as}. "
            f"In Keras and in nn.LSTM they are {', '.join(_GATES)}.",
            {name: np.concatenate([parts[place] for place in order], axis=-1) for name, parts in gates.items()},
        )
    biases = {name: array for name, array in weights.items() if name.endswith("bias")}
    yield Mistake(
        "It adds the LSTM's bias twice. Of nn.LSTM's two biases, one must be zero.",
        {name: 2 * bias for name, bias in biases.items()},
    )
    yield Mistake("It lacks the LSTM's bias.", {name: 0 * bias for name, bias in biases.items()})
    yield Mistake(
        "It adds 1 to the forget gate's bias. In Keras that 1 is only the bias's first value.",
        {name: bias + np.repeat([0, 1, 0, 0], len(bias) // 4) for name, bias in biases.items()},
    )
    yield Mistake(
        "It has the weights of the forward and backward directions in the other order.",
        {
            name.replace(side, other): array
            for side, other in permutations(("forward", "backward"))
            for name, array in weights.items()
            if side in name
        },
    )


def _in_layers(weights: Batch) -> Iterator[Mistake]:
    kernels = {name: array for name, array in weights.items() if name.endswith("kernel")}
    if convolutions := {name: kernel[::-1] for name, kernel in kernels.items() if kernel.ndim == 3}:
        yield Mistake("It has the convolutions' taps in reverse order. Neither framework flips them.", convolutions)
    for name, array in weights.items():
        layer = name.rpartition("/")[0]
        if name in kernels and array.shape == array.shape[::-1]:
            yield Mistake(f"It has the matrix of {layer} transposed.", {name: array.T})
        if name.endswith(("bias", "beta")):
            yield Mistake(f"It lacks the bias of {layer}.", {name: 0 * array})


def _in_transformer(stage: Stage, weights: Batch, batch: Batch) -> Iterator[Mistake]:
    encoder, first = stage.run.sides.member.featurizer.encoder, batch["first_subwords"]
    if query := {name: array for name, array in weights.items() if "/query/" in name}:
        width, heads = encoder.hidden_size, encoder.num_attention_heads
        for hint, factor in (("not at all", width // heads), ("by the root of the whole width", 1 / heads)):
            yield Mistake(
                f"Its attention differs by a scale: scores are divided {hint}, and ours by the root of a head's width.",
                {name: array * math.sqrt(factor) for name, array in query.items()},
            )
    if stage.own_name == "embeddings":
        for start in {0, 1, 2} - {encoder.first_position}:
            positions = batch["positions"] - encoder.first_position + start
            hint = f"Its positions start at {start}, and this encoder's at {encoder.first_position}."
            yield Mistake(hint, inputs={"positions": positions})
        if (segments := "embeddings/segments") in weights:
            yield Mistake("It lacks the token type embedding.", {segments: 0 * weights[segments]})
    if stage.own_name == "encoded":
        last = np.append(first[1:], len(batch["ids"]) - 1).astype(np.int32) - 1
        yield Mistake("It takes each word's last subword, and ours the first.", inputs={"first_subwords": last})
        for shift in (-1, 1):
            hint = f"Its first subwords are off by {shift:+}. `first_subwords` counts the opening marker."
            yield Mistake(hint, inputs={"first_subwords": first + shift})
