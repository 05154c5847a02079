"""Between Keras's names and layouts of weights and PyTorch's."""

import re

import numpy as np

from csw_ner.networks.batching import Batch
from csw_ner.networks.member import NetworkFeaturizer

_LSTM = re.compile(r"(?P<owner>.*bilstm)/(?P<side>forward|backward)_(?:lstm/lstm_cell/)?(?P<leaf>\w+)")
_LSTM_LEAVES = {"kernel": "weight_ih_l0", "recurrent_kernel": "weight_hh_l0", "bias": "bias_ih_l0"}


def torch_name(name: str, published: dict[str, str]) -> str:
    if name in published:
        return published[name]
    if lstm := _LSTM.fullmatch(name):
        name = f"{lstm['owner']}/{_LSTM_LEAVES[lstm['leaf']]}{'_reverse' if lstm['side'] == 'backward' else ''}"
    return re.sub(r"/(kernel|embeddings)$", "/weight", name).replace("gate/dense", "gate").replace("/", ".")


def keras_name(name: str, is_embedding: bool) -> str:
    """Undo `torch_name`, for a weight that no other library has named."""
    owner, _, leaf = name.replace(".", "/").rpartition("/")
    if owner.endswith("bilstm"):
        side = "backward" if leaf.endswith("_reverse") else "forward"
        own = next(ours for ours, theirs in _LSTM_LEAVES.items() if leaf.startswith(theirs))
        return f"{owner}/{side}_{'' if owner == 'bilstm' else 'lstm/lstm_cell/'}{own}"
    leaf = ("embeddings" if is_embedding else "kernel") if leaf == "weight" else leaf
    return f"{'gate/dense' if owner == 'gate' else owner}/{leaf}"


def to_torch_layout(arrays: Batch, featurizer: NetworkFeaturizer) -> Batch:
    """Convert weights for PyTorch. Kernels have their axes reversed, and an LSTM's second bias is zero."""
    published = featurizer.published_names()
    converted = {torch_name(name, published): flip(name, array) for name, array in arrays.items()}
    second_biases = {_second_bias(name): np.zeros_like(a) for name, a in converted.items() if "bias_ih" in name}
    return converted | second_biases


def gradients_in_torch_layout(gradients: Batch, featurizer: NetworkFeaturizer) -> Batch:
    """Convert gradients for PyTorch. An LSTM's second bias is not trained, and so has none."""
    return {name: array for name, array in to_torch_layout(gradients, featurizer).items() if "bias_hh" not in name}


def from_torch_layout(arrays: Batch, names: list[str], featurizer: NetworkFeaturizer) -> Batch:
    """Return the Keras weights `names`. An LSTM's two biases are added."""
    published = featurizer.published_names()

    def converted(name: str) -> np.ndarray:
        theirs = torch_name(name, published)
        return arrays[theirs] + arrays[_second_bias(theirs)] if "bias_ih" in theirs else flip(name, arrays[theirs])

    return {name: converted(name) for name in names}


def flip(name: str, array: np.ndarray) -> np.ndarray:
    """Turn the Keras weight `name` from either framework's layout into the other's."""
    return array.T if name.endswith("kernel") else array


def _second_bias(name: str) -> str:
    return name.replace("bias_ih", "bias_hh")
