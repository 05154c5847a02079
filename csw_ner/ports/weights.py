"""Moving a model's weights to PyTorch and back, as safetensors."""

from dataclasses import replace
from pathlib import Path

from csw_ner.model import Model
from csw_ner.model_format import MODEL_FORMAT
from csw_ner.networks.base import check_weights
from csw_ner.networks.batching import Batch
from csw_ner.ports.naming import from_torch_layout, to_torch_layout
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.storage.hashing import hash_file
from csw_ner.storage.lines import StrPath
from csw_ner.training.decoder import Decoder


def export_weights(model: StrPath, out: StrPath) -> None:
    """Write the twins' state dict. In an ensemble, each name starts with its member's number, as in a ModuleList."""
    save_arrays(out, _state_dict(Model.load(model)))


def import_weights(model: StrPath, weights: StrPath, out: StrPath, *, force: bool = False) -> None:
    """Save a copy of `model` that has these PyTorch weights. A stacked CRF keeps its own."""
    MODEL_FORMAT.check_target(out, force=force)
    arrays, _ = load_arrays(weights)
    loaded = Model.load(model)
    check_weights({name: array.shape for name, array in _state_dict(loaded).items()}, arrays)
    for prefix, network in zip(member_prefixes(loaded), loaded.networks):
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        network.set_arrays(from_torch_layout(own, list(network.named_weights())))
    is_stacked = loaded.decoder.weights is not None
    decoder = loaded.decoder if is_stacked else Decoder.of_networks(loaded.networks, loaded.decoder.outside_bias)
    # The old record of training no longer describes these weights.
    record: dict[str, object] = {
        "inputs": {"imported weights": hash_file(Path(weights))},
        "history": [],
        "dev_f1": None,
    }
    replace(loaded, decoder=decoder, record=record).save(out, force=force)


def member_prefixes(model: Model) -> list[str]:
    return [f"{number}." for number in range(len(model.networks))] if len(model.networks) > 1 else [""]


def _state_dict(model: Model) -> Batch:
    return {
        prefix + name: array
        for prefix, network in zip(member_prefixes(model), model.networks)
        for name, array in to_torch_layout(network.get_arrays()).items()
    }
