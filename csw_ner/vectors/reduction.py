"""Raunak's (2017) reduction of word vectors: post-process, PCA, post-process."""

import numpy as np

from csw_ner.errors import InputError
from csw_ner.vectors.table import Vectors


def reduce_vectors(vectors: Vectors, width: int, *, remove: int = 7) -> Vectors:
    """Narrow a table as Raunak (2017) does.

    Args:
        vectors: The table.
        width: The new width.
        remove: How many leading components go, with the mean, before the PCA and after it.

    Returns:
        The same words, with narrower vectors.

    Example:
        csw_ner.reduce_vectors(table, 128).in_8_bits().save("small-table")
    """
    if not 0 <= remove < width <= min(vectors.width, len(vectors.matrix)):
        raise InputError(
            f"Cannot reduce {len(vectors.matrix):,} vectors of width {vectors.width} to width {width} "
            f"while removing {remove} components."
        )
    vectors = _post_process(vectors, remove)
    mean, components = _principal_components(vectors.matrix, width)
    return _post_process(vectors.mapped(lambda matrix: (matrix - mean) @ components.T), remove)


def _post_process(vectors: Vectors, remove: int) -> Vectors:
    mean, leading = _principal_components(vectors.matrix, remove)
    projection = np.eye(vectors.width, dtype=np.float32) - leading.T @ leading
    return vectors.mapped(lambda matrix: (matrix - mean) @ projection)


def _principal_components(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    _, directions = np.linalg.eigh(np.cov(matrix, rowvar=False).reshape(matrix.shape[1], -1))
    return matrix.mean(axis=0, dtype=np.float64).astype(np.float32), directions.T[::-1][:count].astype(np.float32)
