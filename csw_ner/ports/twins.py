"""The twin of a member, with the same weights."""

from typing import Any

import numpy as np

from csw_ner.errors import InputError
from csw_ner.features.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.trained import TrainedMember
from csw_ner.ports.naming import to_torch_layout

try:
    import torch
    import transformers  # noqa: F401
except ImportError as error:
    raise InputError('The ports need the torch extra. In the checkout: pip install ".[torch]"') from error


def twin_of(member: TrainedMember) -> Any:
    """In evaluation mode. Loading is strict, so a weight that either side lacks is an error."""
    twin = kind_of(member.config).part("twin")(member.config, member.labels, member.featurizer, member.example)
    arrays = to_torch_layout(member.in_keras().arrays, member.featurizer)
    twin.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    for name, parameter in twin.named_parameters():
        if "bias_hh" in name:  # Keras has one bias where torch has two: training both would double its steps
            parameter.requires_grad_(False)
    return twin.eval()


def to_tensors(batch: Batch) -> dict[str, torch.Tensor]:
    return {
        name: torch.from_numpy(array.astype(np.int64) if array.dtype.kind == "i" else array)
        for name, array in batch.items()
    }


def run_twin(twin: Any, batch: Batch) -> Batch:
    with torch.inference_mode():
        return {name: value.numpy() for name, value in twin(to_tensors(batch)).items()}
