"""XLM-R."""

from dataclasses import dataclass

from csw_ner.encoders.base import Encoder


@dataclass(frozen=True)
class XlmRoberta(Encoder):
    model_type = "xlm-roberta"
    classifier_class = "XLMRobertaForTokenClassification"
    body_prefix = "roberta"
    language_head = ("lm_head.dense", "lm_head.layer_norm", "lm_head")

    pad_token_id: int = 1

    @property
    def first_position(self) -> int:
        """Positions are numbered from just past the padding id."""
        return self.pad_token_id + 1
