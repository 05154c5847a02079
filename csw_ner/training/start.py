"""What training starts from: a recipe, or a model with the recipe, the types and the resources that fine-tune it."""

import logging
from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.model.model import Model
from csw_ner.model.recipe import Recipe, RecipeSource, built_in_recipes, is_recipe, read_recipe
from csw_ner.model.sources import bundled_models, names_a_model, open_model
from csw_ner.resources.hub import without_paths
from csw_ner.tagging.tagger import Tagger, model_of

logger = logging.getLogger(__name__)


Start = RecipeSource | Tagger
"""What training can start from: a recipe, or a model as itself or by name."""


IN_MEMORY = "a tagger in memory"


def load_recipe(recipe: Start, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Return the recipe that `train` would follow.

    Args:
        recipe: A built-in name, a TOML file or a `Recipe`. For a model, it is the recipe that fine-tunes it.
        overrides: Values for dotted keys. `members.0.epochs` is one member's key, and `members.epochs` every member's.

    Returns:
        A checked recipe.

    Example:
        csw_ner.load_recipe("calcs2018", {"members.epochs": 5})
    """
    return _starting_recipe(recipe).with_values(overrides)


def _starting_recipe(start: Start) -> Recipe:
    if isinstance(start, Recipe):
        return start
    if isinstance(start, Tagger):
        return _recipe_to_continue(model_of(start))
    if is_recipe(start):
        if names_a_model(start):
            logger.warning("Training the recipe %s from nothing. To fine-tune the folder, write ./%s", start, start)
        return read_recipe(start)
    if names_a_model(start) or Path(start).is_dir():
        return _recipe_to_continue(open_model(start))
    known = [*built_in_recipes(), *bundled_models()]
    raise InputError(f"'{start}' is neither a recipe nor a model. {did_you_mean(str(start), known)}")


def with_keys_where_known(recipes: Mapping[str, Recipe], overrides: Mapping[str, Any]) -> dict[str, Recipe]:
    """Apply each override to the recipes that have its key. A key that none has is refused."""
    unknown = {key for key in overrides if not any(recipe.has_key(key) for recipe in recipes.values())}
    return {
        name: recipe.with_values({key: v for key, v in overrides.items() if key in unknown or recipe.has_key(key)})
        for name, recipe in recipes.items()
    }


def _recipe_to_continue(source: Model) -> Recipe:
    _check_can_be_fine_tuned(source)
    old = source.recipe
    # A published tagger reads its own tokenizer's words, but will now learn from a corpus's.
    tokenizer = "tweet" if "checkpoint" in source.record.get("inputs", ()) else old.text.tokenizer
    return Recipe.model_validate(
        {
            "source": source.origin or IN_MEMORY,
            "precision": old.precision,
            "text": {"tokenizer": tokenizer, "casing": source.casing},
            # The model carries its lists, so the paths that they came from are not needed again.
            "resources": old.resources.model_copy(update={"gazetteers": [], "left_out": []}),
            "members": [member.model_copy(update={"patience": 0, **member.fine_tuning}) for member in old.networks],
            "decoder": {"outside_bias": "dev", "min_doubt": old.decoder.min_doubt},
        }
    )


def _check_can_be_fine_tuned(source: Model) -> None:
    source.check_is_single("fine-tuned")
    if len(source.recipe.networks) < len(source.members):
        raise InputError(
            "This model has a feature CRF, which cannot be fine-tuned. Train its recipe again, with --train for both "
            "the old corpus and the new one."
        )


def check_continues(recipe: Recipe, source: Model) -> None:
    """Refuse a recipe whose networks or resources are not those of its source. An ensemble may repeat the networks."""
    _check_can_be_fine_tuned(source)
    sources = list(islice(cycle(source.members), len(recipe.members)))
    if len(sources) % len(source.members) or [m.network for m in recipe.members] != [m.config.network for m in sources]:
        raise InputError(f"The recipe's members must be those of {recipe.source}, which it is fine-tuned from.")
    carried = {key: value for key, value in source.recipe.resources if key not in ("gazetteers", "left_out")}
    changed = [
        f"resources.{key}"
        for key, value in carried.items()
        if without_paths(value) != without_paths(getattr(recipe.resources, key))
    ]
    for ours, member in zip(recipe.networks, sources):
        theirs = member.in_keras().config  # which refuses int8
        changed += [f"members.{key}" for key in ours.structure if getattr(ours, key) != getattr(theirs, key)]
    if changed:
        raise InputError(f"Fine-tuning cannot change {changed[0]}: the weights of {recipe.source} depend on it.")


def continued_labels(train: Sequence[Sentence], source: Model) -> Labels:
    """Return the data's types, and those of the source that the data does not claim to label."""
    claims = {sentence.labelled_types for sentence in train}
    unclaimed = (name for name in source.labels.types if all(claim and name not in claim for claim in claims))
    return Labels(sorted({*Labels.of(train).types, *unclaimed}) or source.labels.types)


def report_types(labels: Labels, source: Model) -> None:
    old, new = set(source.labels.types), set(labels.types)
    logger.info("Types kept: %s. New: %s.", *(", ".join(sorted(types)) or "none" for types in (old & new, new - old)))
    if old - new:
        logger.warning(
            "The training data has no %s, so the new model will not find any. If the data has another name for such a "
            "type, use --rename. If it does not label the type at all, list those that it does with --labelled-types.",
            " or ".join(sorted(old - new)),
        )
