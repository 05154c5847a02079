"""Keras layers, one to a file. Words and subwords come packed: a row each, with no padding between."""

from csw_ner.runtime import start_tensorflow

start_tensorflow()

from csw_ner.layers.crf import CRF  # noqa: E402

__all__ = ["CRF"]
