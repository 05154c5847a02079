"""The 2018 network in PyTorch, written the direct way: a trigram and a padded spelling for each word."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from csw_ner.recipes.schema import GatedConfig


class CharCNN(nn.Module):
    def __init__(self, config: GatedConfig, alphabet_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(alphabet_size, config.char_dim)
        self.conv_0 = nn.Conv1d(config.char_dim, config.filters, config.kernel_size, padding="same")
        self.conv_1 = nn.Conv1d(config.filters, config.filters, config.kernel_size, padding="same")
        self.dense = nn.Linear(config.filters, 2 * config.lstm_units)

    def forward(self, characters: Tensor) -> Tensor:
        """`characters` is `(words, time)`, padded with zeros."""
        real = (characters > 0).unsqueeze(1)
        hidden = functional.dropout(self.embedding(characters), self.config.embedding_dropout, self.training)
        hidden = hidden.transpose(1, 2) * real
        hidden = self.conv_1(self.conv_0(hidden).relu() * real).relu() * real
        pooled = hidden.amax(2) if self.config.pooling == "max" else hidden.sum(2) / real.sum(2).clamp(min=1)
        activated: Tensor = getattr(torch, self.config.char_activation)(self.dense(pooled))
        return activated


class GatedTwin(nn.Module):
    """A width of 0 leaves that input out. `nn.LSTM` has no recurrent dropout, so neither has this twin."""

    def __init__(
        self,
        config: GatedConfig,
        *,
        labels: int,
        alphabet: int,
        vocabulary: int,
        vector_width: int,
        pos_tags: int,
        bits: int,
    ) -> None:
        super().__init__()
        self.config = config
        width = vector_width + config.word_dim + (config.pos_dim if pos_tags else 0)
        context = 2 * config.lstm_units
        if config.word_dim:
            self.word_embedding = nn.Embedding(vocabulary, config.word_dim)
        if pos_tags:
            self.pos_embedding = nn.Embedding(pos_tags, config.pos_dim)
        self.bilstm = nn.LSTM(width, config.lstm_units, bidirectional=True)
        self.char_cnn = CharCNN(config, alphabet)
        if config.gate != "none":
            self.gate = nn.Linear(width if config.gate == "word" else context, 1)
        self.dense_0 = nn.Linear((2 * context if config.gate == "none" else context) + bits, config.dense_units)
        self.dense_1 = nn.Linear(config.dense_units, config.dense_units)
        self.categorization = nn.Linear(config.dense_units, labels)
        self.segmentation = nn.Linear(config.dense_units, 1)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        config = self.config
        parts = [batch["vectors"]] if "vectors" in batch else []
        if "word_ids" in batch:
            parts.append(self._drop(self.word_embedding(batch["word_ids"]), config.embedding_dropout))
        if "pos" in batch:
            parts.append(self._drop(self.pos_embedding(batch["pos"]), config.embedding_dropout))
        words = torch.cat(parts, dim=1)

        lengths = torch.bincount((~batch["follows"]).cumsum(0))[1:].tolist()
        framed = [functional.pad(sentence, (0, 0, 1, 1)) for sentence in words.split(lengths)]
        trigrams = torch.cat([sentence.unfold(0, 3, 1) for sentence in framed]).permute(2, 0, 1)
        _, (last_states, _) = self.bilstm(self._drop(trigrams, config.input_dropout))
        context = self._drop(torch.cat(list(last_states), dim=1), config.output_dropout)

        spellings = batch["characters"].split(torch.bincount(batch["owners"]).tolist())
        characters = self.char_cnn(pad_sequence(list(spellings), batch_first=True))[batch["spelling"]]
        stages = {"words": words, "bilstm": context, "char_cnn": characters}
        if config.gate == "none":
            stages["mixed"] = torch.cat([context, characters], dim=1)
        else:
            stages["gate"] = gate = self.gate(words if config.gate == "word" else context).sigmoid()
            stages["mixed"] = (1 - gate) * characters + gate * context
        hidden = torch.cat([stages["mixed"], batch["gazetteer"]], dim=1) if "gazetteer" in batch else stages["mixed"]
        activate = getattr(torch, config.dense_activation)
        stages["activations"] = hidden = activate(self.dense_1(activate(self.dense_0(hidden))))
        stages["segmentation"] = self.segmentation(hidden)
        stages["emissions"] = self.categorization(hidden).log_softmax(dim=1)
        return stages

    def loss(self, batch: dict[str, Tensor], stages: dict[str, Tensor]) -> Tensor:
        labels = batch["labels"]
        segmentation = functional.binary_cross_entropy_with_logits(stages["segmentation"][:, 0], (labels > 0).float())
        return functional.nll_loss(stages["emissions"], labels) + self.config.segmentation_weight * segmentation

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        return functional.dropout(values, rate, self.training)
