"""Getting a public resource, or all that a recipe needs."""

import logging
from pathlib import Path

from csw_ner.errors import InputError, did_you_mean
from csw_ner.fetching.cache import cache_folder
from csw_ner.fetching.catalogue import catalogue, download_resource
from csw_ner.networks.kinds import kind_of
from csw_ner.recipes.loading import RecipeSource, built_in_recipes, is_recipe
from csw_ner.recipes.schema import Recipe
from csw_ner.training.start import load_recipe
from csw_ner.vectors.alignment import align_vectors
from csw_ner.vectors.loading import load_vectors
from csw_ner.vectors.table import VECTORS_FORMAT

logger = logging.getLogger(__name__)


def fetch(name: RecipeSource, *, mirror: str | None = None) -> Path:
    """Download and build a resource, or all that a recipe needs. What the cache already has is not fetched again.

    Args:
        name: A resource that `csw-ner fetch` lists, or a recipe.
        mirror: A server that has each file at `MIRROR/RESOURCE/FILE`, in place of its usual address.

    Returns:
        The resource's place or, for a recipe, the cache folder.

    Example:
        csw_ner.fetch("calcs2018")
    """
    if isinstance(name, str) and name in catalogue():
        return _build_vectors(name, mirror) if "aligned" in catalogue()[name] else download_resource(name, mirror)
    if not (isinstance(name, Recipe) or is_recipe(name)):
        known = [*catalogue(), *built_in_recipes()]
        raise InputError(f"There is no resource or recipe '{name}'. {did_you_mean(str(name), known)}")
    recipe = load_recipe(name)
    # The vectors come last, so that a wrong address shows before their long download.
    for _, resource in reversed(list(recipe.resources)):
        if isinstance(resource, str) and resource in catalogue():
            logger.info("Fetching %s", resource)
            fetch(resource, mirror=mirror)
    for member in recipe.members:
        kind_of(member).part("featurizer").check(member)
    if is_recipe(recipe.teacher.model):
        fetch(load_recipe(recipe.teacher.model, {"teacher.model": "", "teacher.text": []}), mirror=mirror)
    return cache_folder()


def _build_vectors(name: str, mirror: str | None) -> Path:
    place = cache_folder() / name
    try:
        VECTORS_FORMAT.read(place)
    except InputError:
        source, target = [download_resource(part, mirror) for part in catalogue()[name]["aligned"]]
        logger.info("Aligning the vectors")
        align_vectors(load_vectors(source), load_vectors(target)).vectors.save(place, force=True)
    return place
