"""What networks share that end in a dense layer named `emission` and a CRF named `crf`."""

from typing import Any

from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.features.batching import Batch
from csw_ner.networks.crf import CRF
from csw_ner.networks.inheritance import NEW_TYPE_HANDICAP, for_labels
from csw_ner.networks.network import Source, Stages


def crf_loss(crf: CRF, emissions: Any, batch: Stages, grid: Any) -> Any:
    """The mean over sentences. `grid` has the row of each sentence's words, and -1 in padding."""
    padded, mask = on_grid(emissions, grid), grid >= 0
    if "allowed" in batch:
        return -ops.mean(crf.log_likelihood_within(padded, on_grid(batch["allowed"], grid), mask))
    return -ops.mean(crf(padded, on_grid(batch["targets"], grid), mask=mask))


def on_grid(packed: Any, grid: Any) -> Any:
    """Per-word rows as `(sentences, time, ...)`. Padding repeats the first row, and must be masked."""
    return ops.take(packed, ops.maximum(grid, 0), axis=0)


def inherited_head(source: Source, labels: Labels) -> Batch:
    old, both = source.arrays, (source.labels, labels)
    arrays = {name: for_labels(old[name], *both) for name in ("emission/kernel", "crf/start", "crf/end")}
    arrays["emission/bias"] = for_labels(old["emission/bias"], *both, handicap=NEW_TYPE_HANDICAP)
    arrays["crf/transitions"] = for_labels(for_labels(old["crf/transitions"], *both), *both, axis=0)
    return arrays
