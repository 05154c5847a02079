"""Keras layers, one to a file. Words and subwords come packed: a row each, with no padding between."""

import csw_ner.runtime  # noqa: F401
from csw_ner.layers.crf import CRF

__all__ = ["CRF"]
