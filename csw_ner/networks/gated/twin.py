"""The 2018 network in PyTorch, written the direct way: a trigram and a padded spelling for each word."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from csw_ner.corpus.labels import Labels
from csw_ner.networks.batching import Batch
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.words import SHAPE_WIDTH, WordFeaturizer
from csw_ner.resources.pos import TAGS


class CharCNN(nn.Module):
    def __init__(self, config: GatedConfig, alphabet_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(alphabet_size, config.char_dim)
        self.conv_0 = nn.Conv1d(config.char_dim, config.filters, config.kernel_size, padding="same")
        self.conv_1 = nn.Conv1d(config.filters, config.filters, config.kernel_size, padding="same")
        self.dense = nn.Linear(config.filters, 2 * config.lstm_units)

    def forward(self, characters: Tensor) -> Tensor:
        """Encode `characters`, which is `(words, time)` and padded with zeros."""
        real = (characters > 0).unsqueeze(1)
        hidden = functional.dropout(self.embedding(characters), self.config.embedding_dropout, self.training)
        hidden = hidden.transpose(1, 2) * real
        hidden = self.conv_1(self.conv_0(hidden).relu() * real).relu() * real
        pooled = hidden.amax(2) if self.config.pooling == "max" else hidden.sum(2) / real.sum(2).clamp(min=1)
        activated: Tensor = getattr(torch, self.config.char_activation)(self.dense(pooled))
        return activated


class Context(nn.Module):
    def __init__(self, config: GatedConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.context_dropout)
        self.depth = config.context_layers
        for number in range(self.depth):
            self.add_module(f"dense_{number}", nn.Linear(3 * config.dense_units, config.dense_units))

    def forward(self, words: Tensor, real: Tensor) -> Tensor:
        for number in range(self.depth):
            window = torch.cat(_windows(words, real, 2**number), dim=1)
            words = words + self.dropout(self.get_submodule(f"dense_{number}")(window).relu())
        return words


def _windows(words: Tensor, real: Tensor, reach: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return what lies `reach` before each word, the word, and what lies as far after.

    `real` is `(sentences, time)`.
    """
    padded = words.new_zeros(*real.shape, words.shape[1]).masked_scatter(real.unsqueeze(2), words)
    framed = functional.pad(padded, (0, 0, reach, reach))
    return framed[:, : -2 * reach][real], words, framed[:, 2 * reach :][real]


class TrigramBiLSTM(nn.LSTM):
    """It has the weights of `nn.LSTM`, whose own loop has no recurrent dropout."""

    def __init__(self, width: int, config: GatedConfig) -> None:
        super().__init__(width, config.lstm_units, bidirectional=True)
        self.recurrent_dropout = config.recurrent_dropout
        # Keras has one bias where PyTorch has two. Training both would double the steps.
        self.bias_hh_l0.requires_grad_(False)
        self.bias_hh_l0_reverse.requires_grad_(False)

    def last_states(self, trigrams: Tensor) -> Tensor:
        """Return both directions' last states for `trigrams`, which is `(3, words, width)`."""
        states = []
        for steps, weights in zip((trigrams, trigrams.flip(0)), self.all_weights):
            state = memory = trigrams.new_zeros(trigrams.shape[1], self.hidden_size)
            kept = functional.dropout(torch.ones_like(state), self.recurrent_dropout, self.training)
            for step in steps:
                state, memory = torch.lstm_cell(step, (state * kept, memory), *weights)
            states.append(state)
        return torch.cat(states, dim=1)


class GatedTwin(nn.Module):
    def __init__(self, config: GatedConfig, labels: Labels, featurizer: WordFeaturizer, example: Batch) -> None:
        super().__init__()
        self.config = config
        vector_width, bits = (example[name].shape[1] if name in example else 0 for name in ("vectors", "gazetteer"))
        shapes = SHAPE_WIDTH if config.shapes else 0
        width = vector_width + config.word_dim + (config.pos_dim if "pos" in example else 0) + shapes
        context = 2 * config.lstm_units
        if config.word_dim:
            self.word_embedding = nn.Embedding(featurizer.word_rows + 1, config.word_dim)
        if "pos" in example:
            self.pos_embedding = nn.Embedding(len(TAGS), config.pos_dim)
        self.bilstm = TrigramBiLSTM(width, config)
        self.char_cnn = CharCNN(config, len(featurizer.alphabet) + 2)
        if config.gate != "none":
            self.gate = nn.Linear(width if config.gate == "word" else context, context if config.fine_gate else 1)
        self.dense_0 = nn.Linear(
            (2 * context if config.gate == "none" else context) + bits + shapes, config.dense_units
        )
        self.context = Context(config)
        self.dense_1 = nn.Linear(config.dense_units, config.dense_units)
        self.categorization = nn.Linear(config.dense_units, len(labels))
        self.segmentation = nn.Linear(config.dense_units, 1)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        config = self.config
        parts = [batch["vectors"]] if "vectors" in batch else []
        if "word_ids" in batch:
            parts.append(self._drop(self.word_embedding(batch["word_ids"]), config.embedding_dropout))
        if "pos" in batch:
            parts.append(self._drop(self.pos_embedding(batch["pos"]), config.embedding_dropout))
        if "shapes" in batch:
            parts.append(batch["shapes"])
        words = torch.cat(parts, dim=1)

        lengths = torch.bincount((~batch["follows"]).cumsum(0))[1:]
        real = torch.arange(int(lengths.max()), device=lengths.device) < lengths.unsqueeze(1)
        trigrams = torch.stack(_windows(self._drop(words, config.input_dropout), real, 1))
        context = self._drop(self.bilstm.last_states(trigrams), config.output_dropout)

        spellings = batch["characters"].split(torch.bincount(batch["owners"]).tolist())
        characters = self.char_cnn(pad_sequence(list(spellings), batch_first=True))[batch["spelling"]]
        stages = {"words": words, "bilstm": context, "char_cnn": characters}
        if config.gate == "none":
            stages["mixed"] = torch.cat([context, characters], dim=1)
        else:
            stages["gate"] = gate = self.gate(words if config.gate == "word" else context).sigmoid()
            stages["mixed"] = (1 - gate) * characters + gate * context
        hidden = torch.cat([stages["mixed"], *(batch[key] for key in ("gazetteer", "shapes") if key in batch)], dim=1)
        activate = getattr(torch, config.dense_activation)
        hidden = activate(self.dense_0(hidden))
        if config.context_layers:
            stages["context"] = hidden = self.context(hidden, real)
        stages["activations"] = hidden = activate(self.dense_1(hidden))
        stages["segmentation"] = self.segmentation(hidden)
        stages["emissions"] = self.categorization(hidden).log_softmax(dim=1)
        return stages

    def loss(self, batch: dict[str, Tensor], stages: dict[str, Tensor]) -> Tensor:
        if "allowed" in batch:
            allowed = batch["allowed"].bool()
            categorization = -stages["emissions"].masked_fill(~allowed, -torch.inf).logsumexp(1).mean()
            is_entity = 1 - batch["allowed"][:, 0]
            is_known = (~(allowed[:, 0] & allowed[:, 1:].any(1))).to(is_entity)
        else:
            categorization = -(batch["targets"] * stages["emissions"]).sum(1).mean()
            is_entity, is_known = 1 - batch["targets"][:, 0], None
        segmentation = functional.binary_cross_entropy_with_logits(stages["segmentation"][:, 0], is_entity, is_known)
        return categorization + self.config.segmentation_weight * segmentation

    def _drop(self, values: Tensor, rate: float) -> Tensor:
        return functional.dropout(values, rate, self.training)
