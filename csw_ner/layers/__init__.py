"""Keras layers, one to a file. Words and subwords come packed: a row each, with no padding between."""

# ruff: noqa: E402
from csw_ner.runtime import start_tensorflow

start_tensorflow()

from csw_ner.layers.char_cnn import CharCNN
from csw_ner.layers.context import DilatedContext
from csw_ner.layers.crf import CRF
from csw_ner.layers.gate import Gate
from csw_ner.layers.gazetteer_encoder import GazetteerEncoder
from csw_ner.layers.trigram_bilstm import TrigramBiLSTM

__all__ = ["CRF", "CharCNN", "DilatedContext", "Gate", "GazetteerEncoder", "TrigramBiLSTM"]
