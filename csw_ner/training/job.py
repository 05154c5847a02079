"""All that a training run is given, checked before TensorFlow starts."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence, count_entities, hash_sentences
from csw_ner.errors import InputError
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.gazetteer.lists import GazetteerSource, as_sources, load_gazetteer
from csw_ner.networks.resources import hash_resources
from csw_ner.recipes.loading import RecipeSource, load_recipe
from csw_ner.recipes.schema import MoeConfig, Recipe

logger = logging.getLogger(__name__)

# A corpus with fewer capitals than this was lower-cased, and a model of it would be thrown by any.
_CASED_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    train: Sequence[Sentence]
    dev: Sequence[Sentence] | None
    gazetteer: Gazetteer
    """Lists given beside the recipe's own."""

    @classmethod
    def check(
        cls,
        recipe: RecipeSource,
        train: Corpus,
        dev: Corpus | None,
        overrides: Mapping[str, Any] | None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None,
    ) -> "Job":
        recipe = load_recipe(recipe, overrides)
        sentences = _labelled(train, "training")
        if recipe.text.casing == "auto":
            words = [token for sentence in sentences for token in sentence.tokens]
            is_cased = sum(word != word.lower() for word in words) > _CASED_SHARE * len(words)
            recipe = load_recipe(recipe, {"text.casing": "keep" if is_cased else "lower"})
        held_out = None if dev is None else _labelled(dev, "dev")
        job = cls(recipe, sentences, held_out, load_gazetteer(*as_sources(gazetteer)))
        job.hashes  # noqa: B018  (hashing finds any resource that is missing)
        job._warn()
        return job

    @cached_property
    def types(self) -> list[str]:
        return list(count_entities(self.train))

    @cached_property
    def hashes(self) -> dict[str, str]:
        hashes = {"train": hash_sentences(self.train), **hash_resources(self.recipe.resources)}
        if self.dev is not None:
            hashes["dev"] = hash_sentences(self.dev)
        if len(self.gazetteer):
            hashes["gazetteer"] = self.gazetteer.fingerprint
        return hashes

    def _warn(self) -> None:
        if unseen := sorted(set(count_entities(self.dev or ())) - set(self.types)):
            logger.warning("The dev data has types that training lacks, so none can be found: %s", ", ".join(unseen))
        fusions = {m.fusion if isinstance(m, MoeConfig) else "bits" for m in self.recipe.members}
        resources = self.recipe.resources
        has_list = len(self.gazetteer) or resources.gazetteers
        if has_list and fusions == {"none"}:
            logger.warning("No member of this recipe reads a gazetteer, so the lists change nothing.")
        if fusions - {"none", "bits"} and not (has_list or resources.twitter_lexicons or resources.spanish_names):
            logger.warning("No --gazetteer was given. The model will have no names until tagging gives it a list.")


def _labelled(corpus: Corpus, role: str) -> list[Sentence]:
    sentences = [sentence for sentence in as_sentences(corpus) if len(sentence)]
    if not sentences:
        raise InputError(f"The {role} data is empty.")
    if unlabelled := sum(sentence.tags is None for sentence in sentences):
        raise InputError(
            f"{unlabelled:,} of the {len(sentences):,} {role} sentences have no entity tags. "
            "If the file has a column of them, name it with --columns."
        )
    if not any(sentence.spans() for sentence in sentences):
        raise InputError(f"The {role} data has no entities: every tag is O.")
    return sentences
