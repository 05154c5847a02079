"""The PyTorch twins of both networks: moving weights to them, and holding them against Keras."""

from importlib.util import find_spec

from csw_ner.errors import InputError
from csw_ner.runtime import start_tensorflow

if not (find_spec("torch") and find_spec("transformers")):
    raise InputError('The ports need the torch extra. In the checkout: pip install ".[torch]"')
start_tensorflow()

from csw_ner.ports.comparison import PortComparison, compare_ports, dump_stages  # noqa: E402
from csw_ner.ports.weights import export_weights, import_weights  # noqa: E402

__all__ = ["PortComparison", "compare_ports", "dump_stages", "export_weights", "import_weights"]
