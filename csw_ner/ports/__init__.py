"""Holding other implementations against Keras, and moving weights to the PyTorch twins and back."""

from csw_ner.ports.comparison import PortComparison, compare_ports
from csw_ner.ports.dumps import dump_stages
from csw_ner.ports.lockstep import Departure
from csw_ner.ports.training import TrainingComparison
from csw_ner.ports.weights import export_weights, import_weights

__all__ = [
    "Departure",
    "PortComparison",
    "TrainingComparison",
    "compare_ports",
    "dump_stages",
    "export_weights",
    "import_weights",
]
