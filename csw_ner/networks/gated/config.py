"""The 2018 network's keys. docs/recipes.md explains them."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from csw_ner.networks.words import WordConfig
from csw_ner.section import Dropout

Activation = Literal["relu", "tanh"]


class GatedConfig(WordConfig):
    """The 2018 network. The defaults are Table 1's Model 2, but for `normalize`."""

    structure = (
        *("word_dim", "pos_dim", "char_dim", "filters", "kernel_size", "lstm_units"),
        *("gate", "fine_gate", "shapes", "context_layers", "dense_units"),
    )
    fine_tuning: ClassVar[dict[str, Any]] = {
        "epochs": 12,
        "batch_size": 256,
        "optimizer": "adam",
        "learning_rate": 0.0005,
        "head_learning_rate": "auto",
        "keep": "average",
        "entity_free_share": 0.5,
        "swap_mentions": 0.0,
        "rehearsal": "auto",
    }

    network: Literal["gated"] = "gated"
    word_dim: NonNegativeInt = 0
    pos_dim: PositiveInt = 128
    char_dim: PositiveInt = 128
    embedding_dropout: Dropout = 0.5
    filters: PositiveInt = 64
    kernel_size: Annotated[int, Field(gt=0, le=1000)] = 3
    pooling: Literal["average", "max"] = "average"
    char_activation: Activation = "relu"
    lstm_units: PositiveInt = 50
    input_dropout: Dropout = 0.0
    recurrent_dropout: Dropout = 0.5
    output_dropout: Dropout = 0.5
    gate: Literal["word", "bilstm", "none"] = "word"
    fine_gate: bool = False
    context_layers: Annotated[int, Field(ge=0, le=8)] = 0
    context_dropout: Dropout = 0.2
    dense_units: PositiveInt = 100
    dense_activation: Activation = "relu"
    segmentation_weight: NonNegativeFloat = 1.0
    optimizer: Literal["nadam", "rmsprop", "adam"] = "nadam"
    head_learning_rate: NonNegativeFloat | Literal["auto"] = 0.0

    @property
    def activation_shape(self) -> object:
        return self.dense_units

    @property
    def needs_vectors(self) -> bool:
        return not self.word_dim

    @property
    def learns_words(self) -> bool:
        return bool(self.word_dim)

    @property
    def gap_between_words(self) -> int:
        return max(1, self.kernel_size // 2)

    def default_space(self, has_vectors: bool) -> str:
        return "calcs2018" if has_vectors else "small"
