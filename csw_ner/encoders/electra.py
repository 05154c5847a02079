"""ELECTRA's discriminator: BERT, with embeddings that may be narrower than its blocks."""

from dataclasses import dataclass
from typing import Any

from csw_ner.encoders.base import Encoder
from csw_ner.encoders.operations import Operations, Rows


@dataclass(frozen=True)
class Electra(Encoder):
    model_type = "electra"
    classifier_class = "ElectraForTokenClassification"
    body_prefix = "electra"

    embedding_size: int = 128

    @property
    def embedding_width(self) -> int:
        return self.embedding_size

    def embed(self, ops: Operations, ids: Any, positions: Any) -> Rows:
        embedded = super().embed(ops, ids, positions)
        return embedded if self.embedding_size == self.hidden_size else ops.dense("embeddings/projection", embedded)

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        projection: dict[str, tuple[int, ...]] = {
            "kernel": (self.embedding_size, self.hidden_size),
            "bias": (self.hidden_size,),
        }
        more = {} if self.embedding_size == self.hidden_size else projection
        return super().weight_shapes() | {f"embeddings/projection/{leaf}": shape for leaf, shape in more.items()}

    def published_name(self, name: str) -> str:
        if name.startswith("embeddings/projection/"):
            return f"embeddings_project.{'bias' if name.endswith('bias') else 'weight'}"
        return super().published_name(name)
