"""A port of `gazetteer-moe` with its own names, layers and order. It shares nothing with the twin."""

import math

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Block(nn.Module):
    def __init__(self, width, inner, heads, eps):
        super().__init__()
        self.heads = heads
        self.after, self.between = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)
        self.o, self.v, self.k, self.q = (nn.Linear(width, width) for _ in range(4))
        self.down, self.up = nn.Linear(inner, width), nn.Linear(width, inner)

    def forward(self, x, keep):
        v, k, q = (layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for layer in (self.v, self.k, self.q))
        scores = q @ k.transpose(2, 3) / math.sqrt(q.shape[3])
        weights = scores.masked_fill(keep[:, None, None] == 0, -1e9).softmax(3)
        x = self.between(x + self.o((weights @ v).transpose(1, 2).flatten(2)))
        return self.after(x + self.down(F.gelu(self.up(x))))


class Port(nn.Module):
    def __init__(self, labels, config):
        super().__init__()
        width, eps = config.hidden_size, config.layer_norm_eps
        self.finish, self.begin = nn.Parameter(torch.zeros(labels)), nn.Parameter(torch.zeros(labels))
        self.into = nn.Parameter(torch.zeros(labels, labels))  # [to, from]
        self.head, self.choose = nn.Linear(width, labels), nn.Linear(2 * width, 1, bias=False)
        self.bits, self.lists = nn.Linear(labels, 64), nn.LSTM(64, width // 2, bidirectional=True)
        self.tokens = nn.Embedding(config.vocab_size, width)
        self.places = nn.Embedding(config.max_position_embeddings, width)
        self.kinds, self.norm = nn.Embedding(config.type_vocab_size, width), nn.LayerNorm(width, eps)
        sizes = width, config.intermediate_size, config.num_attention_heads, eps
        self.blocks = nn.ModuleList(Block(*sizes) for _ in range(config.num_hidden_layers))

    def forward(self, batch):
        ids, keep, mask = batch["input_ids"], batch["attention_mask"], batch["mask"]
        packed = pack_padded_sequence(self.bits(batch["gazetteer"]), batch["lengths"], True, False)
        listed = pad_packed_sequence(self.lists(packed)[0], True)[0]
        x = self.norm(self.places(torch.arange(ids.shape[1]) + 2) + self.tokens(ids) + self.kinds.weight[0])
        for block in self.blocks:
            x = block(x, keep)
        text = x[torch.arange(len(x))[:, None], batch["first_subwords"]]
        share = self.choose(torch.cat([text, listed], 2)).sigmoid()
        logits = self.head(share * text + (1 - share) * listed)
        return {"logits": logits, "loss": self.nll(logits, batch["tags"], mask).mean()}

    def nll(self, logits, tags, mask):
        rows = torch.arange(len(tags))
        gold = self.begin[tags[:, 0]] + logits[rows, 0, tags[:, 0]] + self.finish[tags[rows, mask.sum(1) - 1]]
        alpha = self.begin + logits[:, 0]
        for t in range(1, tags.shape[1]):
            gold = gold + mask[:, t] * (self.into[tags[:, t], tags[:, t - 1]] + logits[rows, t, tags[:, t]])
            alpha = torch.where(mask[:, t, None], (alpha[:, None] + self.into).logsumexp(2) + logits[:, t], alpha)
        return (alpha + self.finish).logsumexp(1) - gold
