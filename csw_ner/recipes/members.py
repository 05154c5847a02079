"""The keys of each kind of member network. docs/recipes.md explains them."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from csw_ner.recipes.section import Dropout, Section, Share

Activation = Literal["relu", "tanh"]


class MemberConfig(Section):
    """The keys that every network has, and what the rest of the package may ask of any."""

    is_small: ClassVar[bool] = False
    """Whether one operation leaves cores idle. Such a network tags in ONNX Runtime without being exported."""
    structure: ClassVar[tuple[str, ...]] = ()
    """The keys that decide which weights there are, and that fine-tuning therefore cannot change."""
    fine_tuning: ClassVar[dict[str, Any]] = {}
    """Values that suit a few hundred sentences and no dev data, in place of those that it was trained with."""

    network: str
    epochs: PositiveInt = 15
    batch_size: PositiveInt = 512
    keep: Literal["best", "last", "average"] = "best"
    patience: NonNegativeInt = 0
    weight: PositiveFloat = 1.0
    entity_free_share: Share = 1.0
    swap_mentions: Share = 0.0
    lower_case: Share = 0.0
    clip_norm: NonNegativeFloat = 0.0

    @property
    def total_epochs(self) -> int:
        return self.epochs

    @property
    def activation_shape(self) -> object:
        """Equal for members whose activations can be averaged."""
        return self

    @property
    def gazetteer_use(self) -> Literal["none", "optional", "needed"]:
        return "optional"

    @property
    def needs_vectors(self) -> bool:
        return False

    @property
    def replaces_names(self) -> bool:
        """Whether it replaces hashtags and numbers even if the entities are made of them."""
        return False

    def default_space(self, has_vectors: bool) -> str | None:
        """The built-in search space that suits it."""
        return None


class WordConfig(MemberConfig):
    """The keys of a network that reads words and characters. Subclass it to give your own network a name and keys.

    Example:
        class BiLstmConfig(WordConfig):
            network: str = "bilstm"
            units: int = 64
    """

    is_small = True

    normalize: Literal["auto", "always", "training", "never"] = "auto"
    vector_length: PositiveFloat = 5.0
    max_chars: PositiveInt = 20
    shapes: bool = False
    learning_rate: PositiveFloat = 0.002

    @property
    def learns_words(self) -> bool:
        return True

    @property
    def gap_between_words(self) -> int:
        """The zeros that follow each word's characters."""
        return 1

    @property
    def replaces_names(self) -> bool:
        return self.normalize in ("always", "training")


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
        # At the rate that spares what the network knows, a few hundred steps would not teach it a new type.
        "head_learning_rate": 0.005,
        "keep": "average",
        "entity_free_share": 0.5,
        "swap_mentions": 0.0,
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
    head_learning_rate: NonNegativeFloat = 0.0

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


class MoeConfig(MemberConfig):
    """The 2021 network."""

    structure = ("encoder", "fusion", "gazetteer_dim")
    fine_tuning: ClassVar[dict[str, Any]] = {
        "stage_one_epochs": 2,
        "epochs": 3,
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
    stage_one_epochs: NonNegativeInt = 2
    epochs: PositiveInt = 4
    batch_size: PositiveInt = 384
    learning_rate: PositiveFloat = 5e-5
    head_learning_rate: PositiveFloat = 1e-3
    warmup: Dropout = 0.08
    clip_norm: NonNegativeFloat = 5.0
    hide_matches: Share = 0.2
    hide_true_matches: Share = 0.0
    add_true_matches: Share = 0.3
    add_false_matches: Share = 0.05

    @property
    def total_epochs(self) -> int:
        return self.stage_one_epochs + self.epochs

    @property
    def activation_shape(self) -> object:
        return self.encoder, self.fusion == "concatenate"

    @property
    def gazetteer_use(self) -> Literal["none", "needed"]:
        return "none" if self.fusion == "none" else "needed"

    def default_space(self, has_vectors: bool) -> str:
        return "xlmr" if self.fusion == "none" else "gazetteer-moe"
