"""A linear-chain CRF for Keras 3, and the loss of a network that ends in one."""

from typing import Any

import keras
import numpy as np
from keras import ops

from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.networks.network import Stages

RULED_OUT = -1e4
"""A score that no path can make up for. Minus infinity would give gradients that are not numbers."""


@keras.saving.register_keras_serializable("csw_ner")
class CRF(keras.Layer):
    """log p(y) = score(y) − log Σ exp score(y′), where
    score(y) = start[y₁] + Σ emissions[t, yₜ] + Σ transitions[yₜ₋₁, yₜ] + end[yₙ].

    `emissions` is `(batch, time, labels)`; `tags` and `mask` are `(batch, time)`. Calling the layer gives each
    sequence's log-likelihood, `(batch,)`, and `decode` gives its best tags. Masked steps are skipped wherever
    they are, whatever they hold, and a sequence with no step has log-likelihood 0.

    `tags` may also be `(batch, time, labels)`, with a probability for each label. The result is then the expected
    log-likelihood of tags drawn from them, each on its own. For sets of labels, call `log_likelihood_within`.

    Args:
        labels: How many labels there are.

    Example:
        loss = -keras.ops.mean(CRF(labels=9)(emissions, tags, mask=mask))
    """

    def __init__(self, labels: int, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.labels = labels

    def build(self, emissions_shape: Any = None) -> None:
        self.transitions = self.add_weight((self.labels, self.labels), "zeros", name="transitions")
        self.start = self.add_weight((self.labels,), "zeros", name="start")
        self.end = self.add_weight((self.labels,), "zeros", name="end")

    def call(self, emissions: Any, tags: Any, mask: Any = None, emissions_mask: Any = None) -> Any:
        mask = emissions_mask if mask is None else mask  # Keras fills in the one that came with the emissions
        if len(tags.shape) == 2:
            tags = ops.one_hot(ops.cast(tags, "int32"), self.labels)
        path, total = self._scores(emissions, tags, mask)
        return path - total

    def log_likelihood_within(self, emissions: Any, allowed: Any, mask: Any = None) -> Any:
        """Return log Σ p(y), over the paths y that keep to `allowed`, which is `(batch, time, labels)` and 0 or 1."""
        if not self.built:
            self.build()
        no_path = ops.zeros_like(emissions)
        _, within = self._scores(ops.where(ops.cast(allowed, "bool"), emissions, RULED_OUT), no_path, mask)
        _, total = self._scores(emissions, no_path, mask)
        return within - total

    def _scores(self, emissions: Any, targets: Any, mask: Any) -> tuple[Any, Any]:
        """Return each sequence's expected score under `targets`, and the log of its sum over all paths."""
        mask = ops.ones_like(emissions[:, :, 0], "bool") if mask is None else ops.cast(mask, "bool")
        emissions, targets = (ops.where(mask[:, :, None], x, 0.0) for x in (emissions, targets))
        # Time comes first for the loop. One masked step is added, so that an empty batch has a step too.
        scores, gold, present = (
            ops.pad(ops.transpose(x, (1, 0, 2)), [(0, 1), (0, 0), (0, 0)])
            for x in (emissions, targets, ops.cast(mask, "float32")[:, :, None])
        )
        has_begun = ops.cumsum(present, axis=0) > present

        def step(time: Any, state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
            """`forward` sums all paths, `path` scores the gold one, and `previous` is its last target."""
            forward, path, previous = state
            here, tag, real, begun = scores[time], gold[time], present[time] > 0, has_begun[time]
            arriving = ops.logsumexp(forward[:, :, None] + self.transitions, axis=1)
            along_gold = ops.where(begun, ops.matmul(previous, self.transitions), self.start) + here
            return (
                ops.where(real, ops.where(begun, arriving, self.start) + here, forward),
                ops.where(real, path + along_gold * tag, path),
                ops.where(real, tag, previous),
            )

        zeros = ops.zeros_like(scores[0])
        forward, path, last = ops.fori_loop(0, ops.shape(scores)[0], step, (zeros, zeros, zeros))
        total = ops.where(ops.any(mask, axis=1), ops.logsumexp(forward + self.end, axis=1), 0.0)
        return ops.sum(path + last * self.end, axis=1), total

    def compute_output_shape(self, emissions_shape: Any) -> Any:
        return emissions_shape[:1]

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """Pass no mask on, since the output has no time axis."""

    def chain(self) -> Chain:
        return Chain(*(ops.convert_to_numpy(weight) for weight in (self.transitions, self.start, self.end)))

    def decode(self, emissions: Any, mask: Any = None) -> np.ndarray:
        """Return the best tags, `(batch, time)`, with 0 at masked steps. It runs in numpy, outside any graph."""
        scores = ops.convert_to_numpy(emissions)
        real = np.ones(scores.shape[:2], bool) if mask is None else ops.convert_to_numpy(mask).astype(bool)
        tags = np.zeros(real.shape, np.int64)
        tags[real] = viterbi(scores[real], real.sum(axis=1), self.chain())
        return tags


def crf_loss(crf: CRF, emissions: Any, batch: Stages, grid: Any) -> Any:
    """Return the CRF's loss, as a mean over sentences.

    `grid` has the row of each sentence's words, and -1 in padding.
    """
    padded, mask = on_grid(emissions, grid), grid >= 0
    if "allowed" in batch:
        return -ops.mean(crf.log_likelihood_within(padded, on_grid(batch["allowed"], grid), mask))
    return -ops.mean(crf(padded, on_grid(batch["targets"], grid), mask=mask))


def on_grid(packed: Any, grid: Any) -> Any:
    """Return per-word rows as `(sentences, time, ...)`. Padding repeats the first row, and must be masked."""
    return ops.take(packed, ops.maximum(grid, 0), axis=0)
