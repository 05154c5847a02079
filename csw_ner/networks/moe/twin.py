"""The 2021 network in PyTorch, on the encoder of `transformers`."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_sequence, unpack_sequence
from transformers import AutoConfig, AutoModel

from csw_ner.corpus.labels import Labels
from csw_ner.features.batching import Batch
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer


class CRF(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(labels, labels))
        self.start = nn.Parameter(torch.zeros(labels))
        self.end = nn.Parameter(torch.zeros(labels))

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Each sequence's log-likelihood. Padding is on the right, and no sequence is empty."""
        gold = (emissions.gather(2, tags.unsqueeze(2)).squeeze(2) * mask).sum(1)
        gold = gold + (self.transitions[tags[:, :-1], tags[:, 1:]] * mask[:, 1:]).sum(1)
        gold = gold + self.start[tags[:, 0]] + self.end[tags[torch.arange(len(tags)), mask.sum(1) - 1]]
        alpha = self.start + emissions[:, 0]
        for time in range(1, emissions.shape[1]):
            onward = (alpha.unsqueeze(2) + self.transitions).logsumexp(1) + emissions[:, time]
            alpha = torch.where(mask[:, time, None], onward, alpha)
        return gold - (alpha + self.end).logsumexp(1)


class GazetteerEncoder(nn.Module):
    def __init__(self, bits: int, projection_dim: int, units: int) -> None:
        super().__init__()
        self.projection = nn.Linear(bits, projection_dim)
        self.bilstm = nn.LSTM(projection_dim, units // 2, bidirectional=True)

    def forward(self, matches: Tensor, lengths: list[int]) -> Tensor:
        # Packed, so that the backward direction starts at each sentence's last real word.
        outputs, _ = self.bilstm(pack_sequence(list(self.projection(matches).split(lengths)), enforce_sorted=False))
        return torch.cat(unpack_sequence(outputs))


class MoeTwin(nn.Module):
    def __init__(self, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer, example: Batch) -> None:
        super().__init__()
        self.fusion = config.fusion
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

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        # The batch's own positions are not used: `transformers` works them out, which checks ours.
        real = batch["grid"] >= 0
        ids = torch.where(real, batch["ids"][batch["grid"]], self.encoder.config.pad_token_id)
        states = self.encoder(input_ids=ids, attention_mask=real.long(), output_hidden_states=True).hidden_states
        names = ["embeddings", *(f"layer_{number}" for number in range(len(states) - 1))]
        stages = {name: state[real] for name, state in zip(names, states)}
        stages["encoded"] = stages[names[-1]][batch["first_subwords"]]
        mixed = text = self.dropout(stages["encoded"])
        if self.fusion != "none":
            stages["gazetteer_encoder"] = listed = self.gazetteer_encoder(batch["gazetteer"], _lengths(batch))
            mixed = torch.cat([text, listed], dim=1)
        if self.fusion == "gate":
            stages["gate"] = weight = self.gate(mixed).sigmoid()
            mixed = weight * text + (1 - weight) * listed
        return {**stages, "activations": mixed, "emissions": self.emission(mixed)}

    def loss(self, batch: dict[str, Tensor], stages: dict[str, Tensor]) -> Tensor:
        emissions, tags = (
            pad_sequence(list(values.split(_lengths(batch))), batch_first=True)
            for values in (stages["emissions"], batch["targets"].argmax(1))
        )
        likelihood: Tensor = self.crf(emissions, tags, batch["word_grid"] >= 0)
        return -likelihood.mean()


def _lengths(batch: dict[str, Tensor]) -> list[int]:
    return (batch["word_grid"] >= 0).sum(1).tolist()
