"""A recipe's keys, with their defaults and ranges. docs/recipes.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from csw_ner.errors import InputError
from csw_ner.recipes.kinds import NETWORKS, add_kinds, own_kinds
from csw_ner.recipes.members import MemberConfig
from csw_ner.recipes.section import Section, Share
from csw_ner.text.tokenizer import TokenizerName

Precision = Literal["float32", "bfloat16", "auto"]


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
    gazetteers: list[str] = Field(default=[])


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
    text: list[str] = Field(default=[])
    copies: NonNegativeInt = 4
    gold_weight: Share = 0.5


class ScoutConfig(Section):
    """The cheap recipe, if any, that looks over the training data first, each fold having learned from the others."""

    recipe: str = ""
    folds: Annotated[int, Field(ge=2, le=20)] = 3
    suspect: Share = 0.1
    gap: Share = 1.0


def _as_its_kind(member: Any) -> MemberConfig:
    if isinstance(member, MemberConfig):
        return member
    name = member.get("network") if isinstance(member, dict) else None
    if not isinstance(name, str) or name not in NETWORKS:
        choices = " or ".join(f'network = "{known}"' for known in NETWORKS)
        own = f", not {name!r}. If that is a network of your own, first import the file that registers it"
        raise ValueError(f"needs {choices}" + (own if name else ""))
    return NETWORKS[name].config.model_validate(member)


class Recipe(Section):
    """Member networks and a decoder, with the text handling and resources that they share.

    Its fields are the keys of docs/recipes.md. It never changes: `load_recipe` makes a copy with other values.

    Example:
        Recipe(members=[{"network": "gated", "word_dim": 48, "epochs": 5}])
    """

    source: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    precision: Precision = "float32"
    text: Text = Text()
    resources: ResourceNames = ResourceNames()
    members: Annotated[
        list[Annotated[SerializeAsAny[MemberConfig], BeforeValidator(_as_its_kind)]], Field(min_length=1)
    ]
    decoder: DecoderConfig = DecoderConfig()
    teacher: TeacherConfig = TeacherConfig()
    scout: ScoutConfig = ScoutConfig()

    @model_validator(mode="after")
    def _check_that_parts_fit(self) -> Self:
        for member in self.members:
            if member.needs_vectors and not self.resources.vectors:
                raise ValueError(f"a {member.network} network needs resources.vectors, or members.word_dim above 0")
        is_averaged = self.decoder.kind == "crfsuite" and self.decoder.combine == "average"
        if is_averaged and len({member.activation_shape for member in self.members}) > 1:
            raise ValueError("members of unlike widths cannot be averaged: set decoder.combine=concatenate")
        if self.decoder.kind == "blend" and not self.decoder.held_out:
            raise ValueError("a blend would trust whichever member memorised most: set decoder.held_out above 0")
        if self.decoder.kind != "network" and any(member.weight != 1 for member in self.members):
            raise ValueError(f"a {self.decoder.kind} decoder weighs the members itself: leave members.weight at 1")
        if self.teacher.text and not self.teacher.model:
            raise ValueError("unlabelled text needs a teacher to label it: set teacher.model")
        return self

    def __getstate__(self) -> dict[Any, Any]:
        """A user's own networks travel with their recipe to the processes of a search. Nothing saved is pickled."""
        return {**super().__getstate__(), "kinds": own_kinds(self.members)}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        add_kinds(state.get("kinds", {}))
        super().__setstate__(state)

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
