"""XLM-R."""

from dataclasses import dataclass

from csw_ner.encoders.base import Encoder


@dataclass(frozen=True)
class XlmRoberta(Encoder):
    model_type = "xlm-roberta"
    classifier_class = "XLMRobertaForTokenClassification"
    body_prefix = "roberta"

    pad_token_id: int = 1

    @property
    def first_position(self) -> int:
        """Positions are numbered from just past the padding id."""
        return self.pad_token_id + 1
