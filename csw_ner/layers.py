"""The papers' Keras layers. Words come packed: a row each, with no padding between."""

# ruff: noqa: E402
from csw_ner.runtime import start_tensorflow

start_tensorflow()

from csw_ner.networks.crf import CRF
from csw_ner.networks.gate import Gate
from csw_ner.networks.gated.char_cnn import CharCNN
from csw_ner.networks.gated.context import DilatedContext
from csw_ner.networks.gated.trigram_bilstm import TrigramBiLSTM
from csw_ner.networks.moe.gazetteer_encoder import GazetteerEncoder

__all__ = ["CRF", "CharCNN", "DilatedContext", "Gate", "GazetteerEncoder", "TrigramBiLSTM"]
