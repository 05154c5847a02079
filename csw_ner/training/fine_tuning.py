"""Training that starts from a model: its recipe, its types and its resources."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.features.resources import Resources
from csw_ner.fetching.paths import without_paths
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.gazetteer.lists import load_gazetteer
from csw_ner.recipes.schema import Recipe
from csw_ner.saving.model import Model

logger = logging.getLogger(__name__)


def check_continues(recipe: Recipe, source: Model) -> None:
    """Refuse a recipe whose networks or resources are not those of its source. An ensemble may repeat the networks."""
    source.check_is_single("fine-tuned")
    sources = list(islice(cycle(source.members), len(recipe.members)))
    if len(sources) % len(source.members) or [m.network for m in recipe.members] != [m.config.network for m in sources]:
        raise InputError(f"The recipe's members must be those of {recipe.source}, which it is fine-tuned from.")
    carried = {key: value for key, value in source.recipe.resources if key != "gazetteers"}
    changed = [
        f"resources.{key}"
        for key, value in carried.items()
        if without_paths(value) != without_paths(getattr(recipe.resources, key))
    ]
    for ours, member in zip(recipe.members, sources):
        theirs = member.in_keras().config  # which refuses int8
        changed += [f"members.{key}" for key in ours.structure if getattr(ours, key) != getattr(theirs, key)]
    if changed:
        raise InputError(f"Fine-tuning cannot change {changed[0]}: the weights of {recipe.source} depend on it.")


def continued_labels(train: Sequence[Sentence], source: Model) -> Labels:
    """The data's types, and those of the source that the data does not claim to label."""
    claims = {sentence.labelled_types for sentence in train}
    unclaimed = (name for name in source.labels.types if all(claim and name not in claim for claim in claims))
    return Labels(sorted({*Labels.of(train).types, *unclaimed}) or source.labels.types)


def continued_resources(recipe: Recipe, source: Model, more_names: Gazetteer) -> Resources:
    """The source's own, which it carries, with any new lists beside its old ones."""
    names = load_gazetteer(source.resources.gazetteer, *recipe.resources.gazetteers, more_names)
    return replace(source.resources, gazetteer=names)


def report_types(labels: Labels, source: Model) -> None:
    old, new = set(source.labels.types), set(labels.types)
    logger.info("Types kept: %s. New: %s.", *(", ".join(sorted(types)) or "none" for types in (old & new, new - old)))
    if old - new:
        logger.warning(
            "The training data has no %s, so the new model will not find any. If the data has another name for such a "
            "type, use --rename. If it does not label the type at all, list those that it does with --labelled-types.",
            " or ".join(sorted(old - new)),
        )
