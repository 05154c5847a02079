"""Moving a model's weights to PyTorch and back, as safetensors."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from csw_ner.files.arrays import check_finite, check_weights, load_arrays, save_arrays, without_wrappers
from csw_ner.files.atomic import check_writable
from csw_ner.files.hashing import hash_file
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.model.sources import open_model
from csw_ner.networks.batching import Batch
from csw_ner.networks.twin_names import from_torch_layout, to_torch_layout
from csw_ner.ports.sides import member_prefixes


@protecting_inputs()
def export_weights(model: StrPath, out: StrPath) -> None:
    """Write the PyTorch twins' state dict. In an ensemble, each name starts with its member's number.

    Args:
        model: Anything that `load` opens.
        out: The safetensors file to write.

    Example:
        export_weights("model", "weights.safetensors")
    """
    check_writable(out)
    save_arrays(out, _state_dict(open_model(model)))


@protecting_inputs()
def import_weights(model: StrPath, weights: StrPath, out: StrPath, *, force: bool = False) -> None:
    """Save a copy of a model with weights from PyTorch. A stacked CRF keeps its own.

    Args:
        model: Anything that `load` opens.
        weights: A state dict laid out as that of `export_weights`.
        out: Where the copy goes.
        force: Replace a model that is already there.

    Example:
        import_weights("model", "weights.safetensors", "model-from-torch")
    """
    MODEL_FORMAT.check_target(out, force=force)
    arrays = {without_wrappers(name): array for name, array in load_arrays(weights)[0].items()}
    for name, array in arrays.items():
        check_finite(f"{name} of {weights}", array)
    loaded = open_model(model)
    check_weights({name: array.shape for name, array in _state_dict(loaded).items()}, arrays)
    members = []
    for prefix, member in zip(member_prefixes(loaded), loaded.members):
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        converted = from_torch_layout(own, list(member.arrays), member.featurizer)
        members.append(replace(member, arrays={name: array.astype(np.float32) for name, array in converted.items()}))

    # The old record of training no longer describes these weights.
    record: dict[str, object] = {
        "inputs": {"imported weights": hash_file(Path(weights))},
        "history": [],
        "dev_f1": None,
    }
    replace(loaded, members=members, decoder=loaded.decoder.over(members), record=record).save(out, force=force)


def _state_dict(model: Model) -> Batch:
    model.check_is_single("ported")
    return {
        prefix + name: array
        for prefix, member in zip(member_prefixes(model), model.members)
        for name, array in to_torch_layout(member.in_keras().arrays, member.featurizer).items()
    }
