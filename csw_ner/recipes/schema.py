"""A recipe's keys, with their defaults and ranges. docs/recipes.md explains them."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from csw_ner.decoders.kinds import DECODERS, DecoderConfig
from csw_ner.errors import InputError, did_you_mean
from csw_ner.features.resources import ResourceNames
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.kinds import NETWORKS, add_kinds, own_kinds
from csw_ner.recipes.keys import plain_value, tables_with
from csw_ner.section import Section, Share
from csw_ner.text.tokenizer import TokenizerName

Precision = Literal["float32", "bfloat16", "auto"]


class Text(Section):
    tokenizer: TokenizerName = "tweet"
    casing: Literal["auto", "keep", "lower"] = "auto"


class TeacherConfig(Section):
    """The model that this one is distilled from, if any."""

    model: str = ""
    text: list[str] = Field(default=[])
    copies: NonNegativeInt = 4
    gold_weight: Share = 0.5


class PretrainingConfig(Section):
    """The text, if any, on which transformers continue their masked-language training."""

    text: list[str] = Field(default=[])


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
    pretraining: PretrainingConfig = PretrainingConfig()
    scout: ScoutConfig = ScoutConfig()

    @model_validator(mode="after")
    def _check_that_parts_fit(self) -> Self:
        for member in self.members:
            if member.needs_vectors and not self.resources.vectors:
                raise ValueError(f"a {member.network} network needs resources.vectors, or members.word_dim above 0")
        DECODERS[self.decoder.kind].check(self.decoder, self.members)
        if self.teacher.text and not self.teacher.model:
            raise ValueError("unlabelled text needs a teacher to label it: set teacher.model")
        if self.pretraining.text and (self.source or not self.pretrained_members):
            raise ValueError(
                "unlabelled text needs a teacher to label it, or a transformer that starts from a published encoder "
                "and has pretraining_epochs above 0"
            )
        return self

    @property
    def pretrained_members(self) -> list[int]:
        """The numbers of those that read `pretraining.text`."""
        return [number for number, member in enumerate(self.members) if member.pretrains and self.pretraining.text]

    def with_values(self, overrides: Mapping[str, Any] | None) -> "Recipe":
        """A copy with other values for dotted keys, as `load_recipe` takes them."""
        fields = self.model_dump()
        for key, value in (overrides or {}).items():
            for table in tables_with(key, fields):
                table[key.rpartition(".")[2]] = plain_value(value)
        return recipe_of(fields, "The recipe")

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
        read = self.pretraining if number in self.pretrained_members else PretrainingConfig()
        return self.model_copy(update={"members": [self.members[number]], "decoder": decoder, "pretraining": read})


def recipe_of(fields: dict[str, Any], name: str) -> Recipe:
    """The recipe with these keys. `name` is for the error."""
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        faults = error.errors()
        fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
        # For a key that takes a number or a word, the place ends with the kind that was tried.
        place = [part for part in fault["loc"] if part != "float"] or [""]
        key = ".".join(map(str, place))
        if fault["type"] == "extra_forbidden":
            hint = did_you_mean(str(place[-1]), _keys_of(place[:-1], fields))
            raise InputError(f"{name}: unknown recipe key '{key}'. {hint}") from None
        found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
        message = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{name}: {key + ': ' if key else ''}{message}{found}.") from None


def _keys_of(table: list[Any], fields: dict[str, Any]) -> Iterable[str]:
    """The keys that a table of the recipe `fields` may have."""
    if not table:
        return Recipe.model_fields
    if table[0] == "members":
        return NETWORKS[fields["members"][table[1]]["network"]].config.model_fields
    return list(dict(Recipe.model_fields[table[0]].default))
