"""Holding other implementations against Keras, and moving weights to the PyTorch twins and back."""

from csw_ner.ports.comparison import PortComparison, compare_ports, dump_stages
from csw_ner.ports.weights import export_weights, import_weights

__all__ = ["PortComparison", "compare_ports", "dump_stages", "export_weights", "import_weights"]
