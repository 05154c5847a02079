"""The 2021 network in PyTorch, on the encoder of `transformers`."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence, unpack_sequence
from transformers import AutoConfig, AutoModel

from csw_ner.corpus.labels import Labels
from csw_ner.networks.batching import Batch
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer


class CRF(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(labels, labels))
        self.start = nn.Parameter(torch.zeros(labels))
        self.end = nn.Parameter(torch.zeros(labels))

    def forward(self, emissions: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
        """Return each sequence's expected log-likelihood, given each label's probability.

        Padding is zeros, on the right.
        """
        last = targets[torch.arange(len(targets)), mask.sum(1) - 1]
        gold = (emissions * targets).sum((1, 2)) + targets[:, 0] @ self.start + last @ self.end
        gold = gold + (targets[:, :-1] @ self.transitions * targets[:, 1:]).sum((1, 2))
        return gold - self.log_partition(emissions, mask)

    def log_partition(self, emissions: Tensor, mask: Tensor) -> Tensor:
        alpha = self.start + emissions[:, 0]
        for time in range(1, emissions.shape[1]):
            onward = (alpha.unsqueeze(2) + self.transitions).logsumexp(1) + emissions[:, time]
            alpha = torch.where(mask[:, time, None], onward, alpha)
        return (alpha + self.end).logsumexp(1)


class GazetteerEncoder(nn.Module):
    def __init__(self, bits: int, projection_dim: int, units: int) -> None:
        super().__init__()
        self.projection = nn.Linear(bits, projection_dim)
        self.bilstm = nn.LSTM(projection_dim, units // 2, bidirectional=True)
        # Keras has one bias where PyTorch has two. Training both would double the steps.
        self.bilstm.bias_hh_l0.requires_grad_(False)
        self.bilstm.bias_hh_l0_reverse.requires_grad_(False)

    def forward(self, matches: Tensor, lengths: list[int]) -> Tensor:
        # Packed, so that the backward direction starts at each sentence's last real word.
        outputs, _ = self.bilstm(pack_sequence(list(self.projection(matches).split(lengths)), enforce_sorted=False))
        return torch.cat(unpack_sequence(outputs))


class MoeTwin(nn.Module):
    def __init__(self, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer, example: Batch) -> None:
        super().__init__()
        self.fusion, self.frozen_layers = config.fusion, config.frozen_layers
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**featurizer.encoder.settings()))
        self.encoder.pooler = None
        frozen = ("embeddings/", *(f"layer_{number}/" for number in range(config.frozen_layers)))
        for ours, theirs in featurizer.published_names().items():
            self.get_parameter(theirs).requires_grad_(not ours.startswith(frozen))
        width = featurizer.encoder.hidden_size
        self.dropout = nn.Dropout(config.dropout)
        if self.fusion != "none":
            self.gazetteer_encoder = GazetteerEncoder(example["gazetteer"].shape[1], config.gazetteer_dim, width)
        if self.fusion == "gate":
            self.gate = nn.Linear(2 * width, 1, bias=False)
        self.emission = nn.Linear(2 * width if self.fusion == "concatenate" else width, len(labels))
        self.crf = CRF(len(labels))

    def train(self, mode: bool = True) -> Self:
        """Switch to training mode, except in frozen layers and the embeddings under them."""
        super().train(mode)
        layers = next(module for module in self.encoder.modules() if isinstance(module, nn.ModuleList))
        for module in [self.encoder.embeddings, *layers[: self.frozen_layers]] if self.frozen_layers else ():
            module.eval()
        return self

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        stages = self._encode(batch) if "ids" in batch else {"encoded": batch["encoded"]}
        # Only the encoder may run in bfloat16.
        with torch.autocast(stages["encoded"].device.type, enabled=False):
            return stages | self._head(batch, stages["encoded"].to(self.emission.weight))

    def _encode(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        # The batch's own positions are not used: `transformers` works them out, which checks ours.
        real = batch["grid"] >= 0
        ids = torch.where(real, batch["ids"][batch["grid"]], self.encoder.config.pad_token_id)
        states = self.encoder(input_ids=ids, attention_mask=real.long(), output_hidden_states=True).hidden_states
        names = ["embeddings", *(f"layer_{number}" for number in range(len(states) - 1))]
        stages = {name: state[real] for name, state in zip(names, states)}
        return stages | {"encoded": stages[names[-1]][batch["first_subwords"]]}

    def _head(self, batch: dict[str, Tensor], encoded: Tensor) -> dict[str, Tensor]:
        stages = {}
        mixed = text = self.dropout(encoded)
        if self.fusion != "none":
            stages["gazetteer_encoder"] = listed = self.gazetteer_encoder(batch["gazetteer"], _lengths(batch))
            mixed = torch.cat([text, listed], dim=1)
        if self.fusion == "gate":
            stages["gate"] = weight = self.gate(mixed).sigmoid()
            mixed = weight * text + (1 - weight) * listed
        return {**stages, "activations": mixed, "emissions": self.emission(mixed)}

    def loss(self, batch: dict[str, Tensor], stages: dict[str, Tensor]) -> Tensor:
        def padded(rows: Tensor) -> Tensor:
            return pad_sequence(list(rows.split(_lengths(batch))), batch_first=True)

        emissions, mask = padded(stages["emissions"]), batch["word_grid"] >= 0
        if "allowed" in batch:
            within = emissions.masked_fill(padded(batch["allowed"]) == 0, -1e4)
            return (self.crf.log_partition(emissions, mask) - self.crf.log_partition(within, mask)).mean()
        likelihood: Tensor = self.crf(emissions, padded(batch["targets"]), mask)
        return -likelihood.mean()


def _lengths(batch: dict[str, Tensor]) -> list[int]:
    return (batch["word_grid"] >= 0).sum(1).tolist()
