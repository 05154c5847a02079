"""The twin of a Keras network, with the same weights."""

import numpy as np
import torch

from csw_ner.networks.base import Network
from csw_ner.networks.batching import Batch
from csw_ner.networks.gated.network import GatedNetwork
from csw_ner.networks.resources import Resources
from csw_ner.ports.naming import to_torch_layout
from csw_ner.ports.torch_gated import GatedTwin
from csw_ner.ports.torch_moe import MoeTwin
from csw_ner.text.pos import TAGS

Twin = GatedTwin | MoeTwin


def twin_of(network: Network, resources: Resources) -> Twin:
    """In evaluation mode. Loading is strict, so a weight that either side lacks is an error."""
    featurizer, labels = network.featurizer, 2 * len(network.types) + 1
    bits = 2 * len(featurizer.gazetteer_types) + 1 if featurizer.gazetteer_types else 0
    twin: Twin
    if isinstance(network, GatedNetwork):
        twin = GatedTwin(
            network.config,
            labels=labels,
            alphabet=len(featurizer.alphabet) + 2,
            vocabulary=len(featurizer.vocabulary) + 1,
            vector_width=resources.vectors.width if resources.vectors else 0,
            pos_tags=len(TAGS) if resources.pos else 0,
            bits=bits,
        )
    else:
        twin = MoeTwin(network.config, featurizer.encoder, labels=labels, bits=bits)
    arrays = to_torch_layout(network.get_arrays())
    twin.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    for name, parameter in twin.named_parameters():
        if "bias_hh" in name:  # Keras has one bias where torch has two: training both would double its steps
            parameter.requires_grad_(False)
    return twin.eval()


def to_tensors(batch: Batch) -> dict[str, torch.Tensor]:
    return {
        name: torch.from_numpy(array.astype(np.int64) if array.dtype.kind == "i" else array)
        for name, array in batch.items()
    }


def run_twin(twin: Twin, batch: Batch) -> Batch:
    with torch.inference_mode():
        return {name: value.numpy() for name, value in twin(to_tensors(batch)).items()}
