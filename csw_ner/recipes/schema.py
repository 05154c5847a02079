"""Every recipe key, with its default and its range. docs/recipes.md explains them."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from csw_ner.errors import InputError
from csw_ner.text.tokenizer import TokenizerName

Dropout = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Activation = Literal["relu", "tanh"]
Precision = Literal["float32", "bfloat16", "auto"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Text(Section):
    tokenizer: TokenizerName = "tweet"
    casing: Literal["auto", "keep", "lower"] = "auto"


class ResourceNames(Section):
    """Each is a resource's name or a path. An empty one is not used."""

    vectors: str = ""
    vector_rows: NonNegativeInt = 0
    pos: str = ""
    twitter_lexicons: str = ""
    spanish_names: str = ""
    celebrity_handles: str = ""
    calendar_words: bool = False
    gazetteers: list[str] = []


class MemberConfig(Section):
    is_small: ClassVar[bool] = False
    """Whether one operation leaves cores idle, so that threads should run several side by side."""

    epochs: PositiveInt = 15
    batch_size: PositiveInt = 512
    keep: Literal["best", "last", "average"] = "best"
    entity_free_share: Share = 1.0
    swap_mentions: Share = 0.0
    lower_case: Share = 0.0

    @property
    def total_epochs(self) -> int:
        return self.epochs


class GatedConfig(MemberConfig):
    """The 2018 network. The defaults are Table 1's Model 2."""

    is_small = True

    network: Literal["gated"] = "gated"
    normalize: Literal["always", "training", "never"] = "always"
    vector_length: PositiveFloat = 5.0
    word_dim: NonNegativeInt = 0
    pos_dim: PositiveInt = 128
    char_dim: PositiveInt = 128
    embedding_dropout: Dropout = 0.5
    max_chars: PositiveInt = 20
    filters: PositiveInt = 64
    kernel_size: PositiveInt = 3
    pooling: Literal["average", "max"] = "average"
    char_activation: Activation = "relu"
    lstm_units: PositiveInt = 50
    input_dropout: Dropout = 0.0
    recurrent_dropout: Dropout = 0.5
    output_dropout: Dropout = 0.5
    gate: Literal["word", "bilstm", "none"] = "word"
    fine_gate: bool = False
    shapes: bool = False
    context_layers: Annotated[int, Field(ge=0, le=8)] = 0
    context_dropout: Dropout = 0.2
    dense_units: PositiveInt = 100
    dense_activation: Activation = "relu"
    segmentation_weight: NonNegativeFloat = 1.0
    optimizer: Literal["nadam", "rmsprop", "adam"] = "nadam"
    learning_rate: PositiveFloat = 0.002

    @property
    def activation_shape(self) -> object:
        """Equal for members whose activations can be averaged."""
        return self.dense_units


class MoeConfig(MemberConfig):
    """The 2021 network."""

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


class DecoderConfig(Section):
    kind: Literal["crfsuite", "blend", "network"] = "network"
    held_out: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    outside_bias: float | Literal["dev"] = 0.0
    combine: Literal["average", "concatenate"] = "average"
    dimensions: PositiveInt = 100
    c1: NonNegativeFloat = 1.0
    c2: NonNegativeFloat = 1e-3
    iterations: PositiveInt = 80


class TeacherConfig(Section):
    """The model that this one is distilled from, if any."""

    model: str = ""
    text: list[str] = []
    copies: NonNegativeInt = 4
    gold_weight: Share = 0.5


class Recipe(Section):
    """Member networks and a decoder, with the text handling and resources that they share."""

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    precision: Precision = "float32"
    text: Text = Text()
    resources: ResourceNames = ResourceNames()
    members: Annotated[list[Annotated[GatedConfig | MoeConfig, Field(discriminator="network")]], Field(min_length=1)]
    decoder: DecoderConfig = DecoderConfig()
    teacher: TeacherConfig = TeacherConfig()

    @model_validator(mode="after")
    def _check_that_parts_fit(self) -> Self:
        for member in self.members:
            if isinstance(member, GatedConfig) and not (member.word_dim or self.resources.vectors):
                raise ValueError("a gated network needs resources.vectors, or members.word_dim above 0")
        is_averaged = self.decoder.kind == "crfsuite" and self.decoder.combine == "average"
        if is_averaged and len({member.activation_shape for member in self.members}) > 1:
            raise ValueError("members of unlike widths cannot be averaged: set decoder.combine=concatenate")
        if self.decoder.kind == "blend" and not self.decoder.held_out:
            raise ValueError("a blend would trust whichever member memorised most: set decoder.held_out above 0")
        if self.teacher.text and not self.teacher.model:
            raise ValueError("unlabelled text needs a teacher to label it: set teacher.model")
        return self

    @property
    def is_small(self) -> bool:
        """Whether training is sure to run no transformer."""
        return all(member.is_small for member in self.members) and not self.teacher.model

    def member_alone(self, number: int) -> "Recipe":
        """One member, decoded by its own scores."""
        if not 0 <= number < len(self.members):
            raise InputError(f"There is no member {number}: the recipe's are numbered 0 to {len(self.members) - 1}.")
        decoder = self.decoder.model_copy(update={"kind": "network", "outside_bias": 0.0})
        return self.model_copy(update={"members": [self.members[number]], "decoder": decoder})
