"""The 2021 network's keys. docs/recipes.md explains them."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from csw_ner.networks.augmentation import MatchNoiseKeys
from csw_ner.networks.config import NetworkConfig
from csw_ner.resources.hub import CONFIG, Repository
from csw_ner.section import Dropout


class MoeConfig(MatchNoiseKeys, NetworkConfig):
    """The 2021 network."""

    structure = ("encoder", "fusion", "gazetteer_dim")
    fine_tuning: ClassVar[dict[str, Any]] = {
        "stage_one_epochs": 2,
        "epochs": 3,
        "min_steps": 25,
        "batch_size": 256,
        "learning_rate": 3e-5,
        "keep": "best",
        "entity_free_share": 1.0,
    }

    network: Literal["moe"] = "moe"
    encoder: str = "FacebookAI/xlm-roberta-base"
    window: Annotated[int, Field(ge=8)] = 512
    placeholders: bool = False
    frozen_layers: NonNegativeInt = 0
    standardize: bool = True
    fusion: Literal["gate", "concatenate", "none"] = "gate"
    gazetteer_dim: PositiveInt = 64
    dropout: Dropout = 0.1
    pretraining_epochs: NonNegativeInt = 1
    stage_one_epochs: NonNegativeInt = 2
    epochs: PositiveInt = 4
    batch_size: PositiveInt = 384
    learning_rate: PositiveFloat = 5e-5
    head_learning_rate: PositiveFloat = 1e-3
    warmup: Dropout = 0.08
    clip_norm: NonNegativeFloat = 5.0

    @property
    def total_epochs(self) -> int:
        return self.stage_one_epochs + self.epochs

    @property
    def pretrains(self) -> bool:
        return self.pretraining_epochs > 0

    @property
    def activation_shape(self) -> object:
        return self.encoder, self.fusion == "concatenate"

    @property
    def gazetteer_use(self) -> Literal["none", "needed"]:
        return "none" if self.fusion == "none" else "needed"

    def checkpoints(self) -> dict[str, str]:
        return {"encoder": str(Repository.find(self.encoder, CONFIG))}

    def default_space(self, has_vectors: bool) -> str:
        return "xlmr" if self.fusion == "none" else "gazetteer-moe"
