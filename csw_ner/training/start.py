"""What training starts from: a recipe, or a model with the recipe that fine-tunes it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError, did_you_mean
from csw_ner.recipes.loading import RecipeSource, built_in_recipes, is_recipe, read_recipe
from csw_ner.recipes.schema import Recipe
from csw_ner.saving.model import Model
from csw_ner.saving.source import bundled_models, names_a_model, open_model
from csw_ner.tagging.tagger import Tagger, model_of

logger = logging.getLogger(__name__)


Start = RecipeSource | Tagger
"""What training can start from: a recipe, or a model as itself or by name."""


_IN_MEMORY = "a tagger in memory"


def load_recipe(recipe: Start, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """The recipe that `train` would follow.

    Args:
        recipe: A built-in name, a TOML file or a `Recipe`. For a model, it is the recipe that fine-tunes it.
        overrides: Values for dotted keys. `members.0.epochs` is one member's key, and `members.epochs` every member's.

    Returns:
        A checked recipe.

    Example:
        csw_ner.load_recipe("calcs2018", {"members.epochs": 5})
    """
    return starting_point(recipe, overrides)[0]


def starting_point(start: Start, overrides: Mapping[str, Any] | None = None) -> tuple[Recipe, Model | None]:
    """The recipe to train, and the model whose weights it starts from if `start` is one."""
    if isinstance(start, Recipe):
        return start.with_values(overrides), None
    if isinstance(start, Tagger):
        source = model_of(start)
    elif is_recipe(start):
        if names_a_model(start):
            logger.warning("Training the recipe %s from nothing. To fine-tune the folder, write ./%s", start, start)
        return read_recipe(start).with_values(overrides), None
    elif names_a_model(start) or Path(start).is_dir():
        source = open_model(start)
    else:
        known = [*built_in_recipes(), *bundled_models()]
        raise InputError(f"'{start}' is neither a recipe nor a model. {did_you_mean(str(start), known)}")
    return _recipe_to_continue(source).with_values(overrides), source


def _recipe_to_continue(source: Model) -> Recipe:
    source.check_is_single("fine-tuned")
    old = source.recipe
    return Recipe.model_validate(
        {
            "source": source.origin or _IN_MEMORY,
            "precision": old.precision,
            "text": {"tokenizer": old.text.tokenizer, "casing": source.casing},
            # The model carries its lists, so the paths that they came from are not needed again.
            "resources": old.resources.model_copy(update={"gazetteers": []}),
            "members": [member.model_copy(update=member.fine_tuning) for member in old.members],
            "decoder": {"outside_bias": "dev"},
        }
    )
