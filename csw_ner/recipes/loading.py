"""Reading and writing recipes."""

from pathlib import Path
from typing import Any

import tomli_w

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import StrPath, read_toml
from csw_ner.recipes.keys import tables_with
from csw_ner.recipes.schema import Recipe, recipe_of

RecipeSource = Recipe | StrPath

_FOLDER = Path(__file__).parent


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def read_recipe(source: StrPath) -> Recipe:
    """A built-in name, or a TOML file."""
    if not is_recipe(source):
        hint = did_you_mean(str(source), built_in_recipes())
        raise InputError(f"'{source}' is neither a file nor a built-in recipe. {hint}")
    return recipe_of(
        read_toml(_FOLDER / f"{source}.toml" if str(source) in built_in_recipes() else source), str(source)
    )


def is_recipe(source: StrPath) -> bool:
    return str(source) in built_in_recipes() or Path(source).is_file()


def values_at(recipe: Recipe, key: str) -> list[Any]:
    """The value of a dotted key: for `members.KEY`, that of each member that has it."""
    return [table[key.rpartition(".")[2]] for table in tables_with(key, recipe.model_dump())]


def save_recipe(recipe: Recipe, path: StrPath) -> None:
    """Write a recipe as TOML, with every key, so that the file means the same whatever the defaults are.

    Args:
        recipe: The recipe.
        path: The file to write.

    Example:
        csw_ner.save_recipe(csw_ner.load_recipe("small"), "mine.toml")
    """
    write_text(path, tomli_w.dumps(recipe.model_dump()))
