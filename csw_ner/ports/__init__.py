"""The PyTorch twins of both networks: moving weights to them, and holding them against Keras."""

from csw_ner.errors import InputError
from csw_ner.runtime import start_tensorflow

try:
    import torch  # noqa: F401
    import transformers  # noqa: F401
except ImportError as error:
    raise InputError('The ports need the torch extra. In the checkout: pip install ".[torch]"') from error
start_tensorflow()

from csw_ner.ports.comparison import PortComparison, compare_ports, dump_stages  # noqa: E402
from csw_ner.ports.weights import export_weights, import_weights  # noqa: E402

__all__ = ["PortComparison", "compare_ports", "dump_stages", "export_weights", "import_weights"]
