"""Between our packed arrays and the padded ones that a port's author expects. docs/inputs.md describes both."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from csw_ner.networks.batching import Batch, grid_of
from csw_ner.networks.words import INPUTS_BY_WORD

Reader = Callable[[np.ndarray], np.ndarray]
"""It takes a port's array to a matrix with a row for each word, or for each subword."""


def padded_batch(batch: Batch, lengths: np.ndarray, padding_id: int = 0) -> Batch:
    """Return a batch as arrays of sentences by words. A transformer's sentences must each fit one window."""
    grid, _ = grid_of(lengths)
    padded = {"mask": grid >= 0, "lengths": lengths}
    padded |= {name: _on_grid(batch[name], grid) for name in INPUTS_BY_WORD if name in batch}
    if "targets" in batch:
        padded["tags"] = _on_grid(batch["targets"].argmax(axis=1), grid)
    if "ids" in batch:
        padded["input_ids"] = _on_grid(batch["ids"], batch["grid"], padding_id)
        padded["attention_mask"] = (batch["grid"] >= 0).astype(np.int64)
        padded["first_subwords"] = _on_grid(batch["cells"][batch["first_subwords"]] % batch["grid"].shape[1], grid)
    else:
        spellings = _on_grid(batch["characters"][batch["characters"] > 0], grid_of(spelling_lengths(batch))[0])
        padded["characters"] = _on_grid(spellings[batch["spelling"]], grid)
    return {name: array.astype(np.int64) if array.dtype.kind == "i" else array for name, array in padded.items()}


def spelling_lengths(batch: Batch) -> np.ndarray:
    """Return how many characters the network reads of each distinct spelling."""
    return np.bincount(batch["owners"], batch["characters"] > 0).astype(np.int64)


def _on_grid(rows: np.ndarray, grid: np.ndarray, padding: int = 0) -> np.ndarray:
    padded: np.ndarray = rows[grid]
    padded[grid < 0] = padding
    return padded


def readers(shape: tuple[int, ...], lengths: np.ndarray, width: int) -> Iterator[Reader]:
    """Yield each way in which an array of this shape could hold a row of `width` for each word of these sentences.

    It may be packed or padded on the right, have any of its axes first, or have its sentences and words in one axis.
    """
    count, longest = len(lengths), lengths.max()

    def real(time: int) -> np.ndarray:
        return np.arange(time) < lengths[:, None]

    if width == 1 and len(shape) in (1, 2) and shape[-1] != 1:
        yield from (partial(_as_column, read) for read in readers((*shape, 1), lengths, width))
    if len(shape) == 2 and shape[1] == width:
        if shape[0] == lengths.sum():
            yield lambda array: array
        elif shape[0] % count == 0 and shape[0] // count >= longest:
            yield lambda array: array[real(shape[0] // count).ravel()]
    for axes in ((0, 1, 2), (1, 0, 2), (0, 2, 1)) if len(shape) == 3 else ():
        sentences, time, columns = (shape[axis] for axis in axes)
        if (sentences, columns) == (count, width) and time >= longest:
            yield partial(_without_padding, axes, real(time))


def _without_padding(axes: tuple[int, ...], real: np.ndarray, array: np.ndarray) -> np.ndarray:
    rows: np.ndarray = array.transpose(axes)[real]
    return rows


def _as_column(read: Reader, array: np.ndarray) -> np.ndarray:
    return read(array[..., None])
