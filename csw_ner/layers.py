"""The papers' Keras layers. Words come packed: a row each, with no padding between."""

# ruff: noqa: E402
from csw_ner.runtime import start_tensorflow

start_tensorflow()

from csw_ner.networks.crf_layer import CRF
from csw_ner.networks.gate import Gate
from csw_ner.networks.gated.layers import CharCNN, DilatedContext, TrigramBiLSTM
from csw_ner.networks.moe.network import GazetteerEncoder

__all__ = ["CRF", "CharCNN", "DilatedContext", "Gate", "GazetteerEncoder", "TrigramBiLSTM"]
