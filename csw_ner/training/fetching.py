"""Getting a public resource, or all that a recipe needs."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.hashing import Finder
from csw_ner.files.lines import StrPath
from csw_ner.model.recipe import Recipe, RecipeSource, built_in_recipes, is_recipe
from csw_ner.model.sources import names_a_model
from csw_ner.networks.kinds import kind_of
from csw_ner.resources.cache import cache_folder
from csw_ner.resources.catalogue import catalogue
from csw_ner.resources.downloads import download_resource
from csw_ner.resources.vectors.alignment import align_vectors
from csw_ner.resources.vectors.loading import load_vectors
from csw_ner.resources.vectors.table import VECTORS_FORMAT
from csw_ner.training.start import load_recipe

logger = logging.getLogger(__name__)


def fetch(name: RecipeSource, *, mirror: str | None = None, copies: Iterable[StrPath] = ()) -> Path:
    """Download and build a resource, or all that a recipe needs. What the cache already has is not fetched again.

    Args:
        name: A resource that `csw-ner fetch` lists, or a recipe.
        mirror: A server that has each file at `MIRROR/RESOURCE/FILE`, in place of its usual address.
        copies: Folders that may hold copies of the files, at any depth. Those are taken in place of a download.

    Returns:
        The resource's place or, for a recipe, the cache folder.

    Example:
        csw_ner.fetch("calcs2018")
    """
    folders = [copies] if isinstance(copies, str | os.PathLike) else list(copies)
    if absent := [folder for folder in folders if not Path(folder).is_dir()]:
        raise InputError(f"There is no folder {absent[0]}.")
    return _fetch(name, mirror, Finder(*folders))


def _fetch(name: RecipeSource, mirror: str | None, copies: Finder) -> Path:
    if isinstance(name, str) and name in catalogue():
        return (_build_vectors if "aligned" in catalogue()[name] else download_resource)(name, mirror, copies)
    if not (isinstance(name, Recipe) or is_recipe(name) or names_a_model(name)):
        known = [*catalogue(), *built_in_recipes()]
        raise InputError(f"There is no resource or recipe '{name}'. {did_you_mean(str(name), known)}")
    recipe = load_recipe(name)
    if recipe.source:  # a model carries all that it needs
        return cache_folder()
    # The vectors come last, so that a wrong address shows before their long download.
    for _, resource in reversed(list(recipe.resources)):
        if isinstance(resource, str) and resource in catalogue():
            logger.info("Fetching %s", resource)
            _fetch(resource, mirror, copies)
    for member in recipe.members:
        kind_of(member).part("featurizer").check(member)
    if is_recipe(recipe.teacher.model):
        _fetch(load_recipe(recipe.teacher.model, {"teacher.model": "", "teacher.text": []}), mirror, copies)
    return cache_folder()


def _build_vectors(name: str, mirror: str | None, copies: Finder) -> Path:
    place = cache_folder() / name
    with suppress(InputError):
        VECTORS_FORMAT.read(place)
        return place
    if built := [folder for folder in copies.named(name) if VECTORS_FORMAT.is_at(folder)]:
        table = load_vectors(built[0])
    else:
        # spaCy installs a model as a folder of its name.
        parts = [
            next(iter(copies.named(part)), None) or download_resource(part, mirror, copies)
            for part in catalogue()[name]["aligned"]
        ]
        logger.info("Aligning the vectors")
        table = align_vectors(*map(load_vectors, parts)).vectors
    table.save(place, force=True)
    return place
