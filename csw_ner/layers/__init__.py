"""Keras layers, one to a file. Words and subwords come packed: a row each, with no padding between."""

from csw_ner.layers.crf import CRF

__all__ = ["CRF"]
