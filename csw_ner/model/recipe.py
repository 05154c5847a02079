"""A recipe says what to train, as strict TOML. docs/recipes.md explains its keys."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from csw_ner.corpus.tokenizer import TokenizerName
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import StrPath, parse_toml, read_toml
from csw_ner.model.decoders import DECODERS, DecoderConfig
from csw_ner.networks.config import MemberConfig, NetworkConfig
from csw_ner.networks.kinds import NETWORKS, add_kinds, own_kinds
from csw_ner.resources.collection import ResourceNames
from csw_ner.section import Section, Share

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

    @property
    def networks(self) -> list[NetworkConfig]:
        """The members that are neural networks."""
        return [member for member in self.members if isinstance(member, NetworkConfig)]

    @property
    def named_inputs(self) -> tuple[str, ...]:
        """The values of the keys that name a file or a model."""
        resources = (value for _, value in self.resources if isinstance(value, str))
        texts, encoders = (
            [*self.teacher.text, *self.pretraining.text],
            (getattr(m, "encoder", "") for m in self.members),
        )
        models = self.source, self.teacher.model, self.scout.recipe
        return (*models, *resources, *self.resources.gazetteers, *texts, *encoders)

    def with_values(self, overrides: Mapping[str, Any] | None) -> "Recipe":
        """Return a copy with other values for dotted keys, as `load_recipe` takes them."""
        fields, overrides = self.model_dump(), overrides or {}
        for key in (key for key in overrides if key.endswith(".network")):
            for table in tables_with(key, fields):
                _change_kind(table, str(overrides[key]))
        for key, value in overrides.items():
            for table in tables_with(key, fields):
                table[key.rpartition(".")[2]] = plain_value(value)
            if key.startswith("resources.") and (name := key.partition(".")[2]) not in ("gazetteers", "left_out"):
                emptied = {name} if str(value).lower() in ("", "false") else set()
                fields["resources"]["left_out"] = sorted(set(fields["resources"]["left_out"]) - {name} | emptied)
        return recipe_of(fields, "The recipe")

    def has_key(self, key: str) -> bool:
        """Whether `with_values` takes this dotted key."""
        with suppress(InputError):
            return bool(tables_with(key, self.model_dump()))
        return False

    def as_toml(self) -> str:
        return tomli_w.dumps(self.model_dump())

    def __getstate__(self) -> dict[Any, Any]:
        """Send a user's own networks along with their recipe, to the processes of a search.

        Nothing saved is pickled.
        """
        return {**super().__getstate__(), "kinds": own_kinds(self.members)}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        add_kinds(state.get("kinds", {}))
        super().__setstate__(state)

    @property
    def runs_best_on_one_thread(self) -> bool:
        """Whether training is sure to run no transformer, whose operations are large enough to share among threads."""
        return all(member.runs_best_on_one_thread for member in self.members) and not self.teacher.model

    def member_alone(self, number: int) -> "Recipe":
        """Return one member, decoded by its own scores."""
        if not 0 <= number < len(self.members):
            raise InputError(f"There is no member {number}: the recipe's are numbered 0 to {len(self.members) - 1}.")
        decoder = self.decoder.model_copy(update={"kind": "network", "outside_bias": 0.0})
        read = self.pretraining if number in self.pretrained_members else PretrainingConfig()
        return self.model_copy(update={"members": [self.members[number]], "decoder": decoder, "pretraining": read})


def _change_kind(member: dict[str, Any], name: str) -> None:
    """Give a member that becomes another kind the defaults of that kind. It keeps its weight."""
    if name != member["network"] and name in NETWORKS:
        defaults = NETWORKS[name].config.model_construct(weight=member["weight"]).model_dump()
        member.clear()
        member.update(defaults)


def recipe_of(fields: dict[str, Any], name: str) -> Recipe:
    """Return the recipe with these keys. `name` is for the error."""
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        faults = error.errors()
        fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
        # For a key that takes a number or a word, the place ends with the kind that was tried.
        place = [part for part in fault["loc"] if part not in ("float", "constrained-int")] or [""]
        key = ".".join(map(str, place))
        if fault["type"] == "extra_forbidden":
            hint = did_you_mean(str(place[-1]), _keys_of(place[:-1], fields))
            raise InputError(f"{name}: unknown recipe key '{key}'. {hint}") from None
        found = "" if isinstance(fault["input"], dict) else f", not {fault['input']!r}"
        message = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{name}: {key + ': ' if key else ''}{message}{found}.") from None


def _keys_of(table: list[Any], fields: dict[str, Any]) -> Iterable[str]:
    """Return the keys that a table of the recipe `fields` may have."""
    if not table:
        return Recipe.model_fields
    if table[0] == "members":
        return NETWORKS[fields["members"][table[1]]["network"]].config.model_fields
    return list(dict(Recipe.model_fields[table[0]].default))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` strings into overrides. Lists are TOML; the schema converts everything else."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        is_toml = value.startswith(("[", '"', "'"))
        overrides[key] = parse_toml(f"v = {value}", f"The value of --set {key}")["v"] if is_toml else value
    return overrides


def tables_with(key: str, fields: dict[str, Any]) -> list[dict[str, Any]]:
    tables: dict[str, list[dict[str, Any]]] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            tables |= {f"{name}.{inner}": [value] for inner in value}
        elif name != "members":
            tables[name] = [fields]
    for number, member in enumerate(fields["members"]):
        for name in member:
            tables[f"members.{number}.{name}"] = [member]
            tables.setdefault(f"members.{name}", []).append(member)
    if key not in tables:
        general = [known for known in tables if not any(part.isdigit() for part in known.split("."))]
        same_name = [known for known in general if known.rpartition(".")[2] == key.rpartition(".")[2]]
        hint = f"Did you mean '{same_name[0]}'?" if same_name else did_you_mean(key, general)
        raise InputError(f"Unknown recipe key '{key}'. {hint}")
    return tables[key]


def plain_value(value: Any) -> Any:
    """Return paths and numpy's scalars, as the strings and numbers that a recipe holds."""
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    return str(value) if isinstance(value, Path) else value.item() if hasattr(value, "item") else value


RecipeSource = Recipe | StrPath

_FOLDER = Path(__file__).with_name("recipes")


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def read_recipe(source: StrPath) -> Recipe:
    """Read a built-in recipe by its name, or a TOML file."""
    if not is_recipe(source):
        hint = did_you_mean(str(source), built_in_recipes())
        raise InputError(f"'{source}' is neither a file nor a built-in recipe. {hint}")
    return recipe_of(
        read_toml(_FOLDER / f"{source}.toml" if str(source) in built_in_recipes() else source), str(source)
    )


def is_recipe(source: StrPath) -> bool:
    return str(source) in built_in_recipes() or Path(source).is_file()


def values_at(recipe: Recipe, key: str) -> list[Any]:
    """Return the value of a dotted key: for `members.KEY`, that of each member that has it."""
    return [table[key.rpartition(".")[2]] for table in tables_with(key, recipe.model_dump())]


def save_recipe(recipe: Recipe, path: StrPath) -> None:
    """Write a recipe as TOML, with every key, so that the file means the same whatever the defaults are.

    Args:
        recipe: The recipe.
        path: The file to write.

    Example:
        csw_ner.save_recipe(csw_ner.load_recipe("small"), "mine.toml")
    """
    write_text(path, recipe.as_toml())
