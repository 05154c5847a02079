"""The twin of a network, with the same weights."""

from typing import Any

import numpy as np

from csw_ner.extras import require
from csw_ner.features.batching import Batch
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import Member
from csw_ner.runtime import thread_count
from csw_ner.twins.naming import to_torch_layout

require("torch", "The PyTorch twin")

import torch  # noqa: E402


def twin_of(member: Member, arrays: Batch, example: Batch) -> Any:
    """In evaluation mode, and in the precision of `arrays`. A weight that either side lacks is an error."""
    torch.set_num_threads(thread_count())
    twin = kind_of(member.config).part("twin")(member.config, member.labels, member.featurizer, example)
    weights = {name: torch.tensor(array) for name, array in to_torch_layout(arrays, member.featurizer).items()}
    twin.to(next(iter(weights.values())).dtype).load_state_dict(weights)
    return twin.eval()


def to_tensors(batch: Batch, twin: Any) -> dict[str, torch.Tensor]:
    like = next(twin.parameters())
    types = {"i": torch.int64, "f": like.dtype, "b": torch.bool}
    return {name: torch.from_numpy(array).to(like.device, types[array.dtype.kind]) for name, array in batch.items()}


def run_twin(twin: Any, batch: Batch) -> Batch:
    with torch.inference_mode():
        return {name: value.numpy(force=True) for name, value in twin(to_tensors(batch, twin)).items()}


def differentiate_twin(twin: Any, batch: Batch) -> tuple[Batch, np.ndarray, Batch]:
    """The stages, the loss, and the gradient of each weight that is trained."""
    tensors = to_tensors(batch, twin)
    stages = twin(tensors)
    loss = twin.loss(tensors, stages)
    weights = {name: weight for name, weight in twin.named_parameters() if weight.requires_grad}
    gradients = torch.autograd.grad(loss, list(weights.values()), materialize_grads=True)
    return (
        {name: value.numpy(force=True) for name, value in stages.items()},
        loss.numpy(force=True),
        {name: gradient.numpy(force=True) for name, gradient in zip(weights, gradients)},
    )
