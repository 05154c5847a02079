"""Reading, changing and writing recipes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from csw_ner.errors import InputError, did_you_mean
from csw_ner.recipes.kinds import NETWORKS
from csw_ner.recipes.schema import Recipe
from csw_ner.storage.atomic import write_text
from csw_ner.storage.lines import StrPath, parse_toml, read_toml

RecipeSource = Recipe | StrPath

_FOLDER = Path(__file__).parent


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_recipe(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in name or a TOML file, with `overrides` keyed by dotted paths.

    `members.0.epochs` is one member's key; `members.epochs` sets it in every member that has it.
    """
    if isinstance(recipe, Recipe):
        base = recipe
    elif str(recipe) in built_in_recipes():
        base = recipe_of(read_toml(_FOLDER / f"{recipe}.toml"), str(recipe))
    elif Path(recipe).is_file():
        base = recipe_of(read_toml(recipe), str(recipe))
    else:
        raise InputError(
            f"'{recipe}' is neither a file nor a built-in recipe. {did_you_mean(str(recipe), built_in_recipes())}"
        )
    fields = base.model_dump()
    for key, value in (overrides or {}).items():
        for table in _tables_with(key, fields):
            table[key.rpartition(".")[2]] = plain_value(value)
    return recipe_of(fields, "The recipe")


def value_at(recipe: Recipe, key: str) -> Any:
    """The value of a dotted key: for `members.KEY`, that of the first member that has it."""
    return _tables_with(key, recipe.model_dump())[0][key.rpartition(".")[2]]


def save_recipe(recipe: Recipe, path: StrPath) -> None:
    """Write a recipe as TOML, with every key, so that the file means the same whatever the defaults are.

    Args:
        recipe: The recipe.
        path: The file to write.

    Example:
        csw_ner.save_recipe(csw_ner.load_recipe("small"), "mine.toml")
    """
    write_text(path, tomli_w.dumps(recipe.model_dump()))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as overrides. Lists are TOML; the schema converts everything else."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        is_toml = value.startswith(("[", '"', "'"))
        overrides[key] = parse_toml(f"v = {value}", f"The value of --set {key}")["v"] if is_toml else value
    return overrides


def _tables_with(key: str, fields: dict[str, Any]) -> list[dict[str, Any]]:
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
    """Paths and numpy's scalars, as the strings and numbers that a recipe holds."""
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    return str(value) if isinstance(value, Path) else value.item() if hasattr(value, "item") else value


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
