"""DistilBERT, which has no segment embeddings, and other names for most things."""

from dataclasses import dataclass
from typing import ClassVar

from csw_ner.encoders.base import Encoder


@dataclass(frozen=True)
class DistilBert(Encoder):
    model_type = "distilbert"
    classifier_class = "DistilBertForTokenClassification"
    body_prefix = "distilbert"
    blocks_name = "transformer.layer"
    language_head = ("vocab_transform", "vocab_layer_norm", "vocab_projector")
    supported: ClassVar[dict[str, str]] = {"activation": "gelu"}
    setting_names: ClassVar[dict[str, str]] = {
        "hidden_size": "dim",
        "intermediate_size": "hidden_dim",
        "num_attention_heads": "n_heads",
        "num_hidden_layers": "n_layers",
        "hidden_dropout_prob": "dropout",
        "attention_probs_dropout_prob": "attention_dropout",
    }
    part_names: ClassVar[dict[str, str]] = Encoder.part_names | {
        "query": "attention.q_lin",
        "key": "attention.k_lin",
        "value": "attention.v_lin",
        "attention_output": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "inner": "ffn.lin1",
        "outer": "ffn.lin2",
        "output_norm": "output_layer_norm",
    }

    type_vocab_size: int = 0
