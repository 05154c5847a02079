"""All that a training run is given, checked before TensorFlow starts."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from csw_ner.corpus.labels import Labels, is_partly_labelled
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.sentence import Sentence, count_entities, hash_sentences
from csw_ner.corpus.texts import read_unlabelled
from csw_ner.decoders.kinds import DECODERS
from csw_ner.errors import InputError
from csw_ner.extras import require
from csw_ner.features.resources import ResourceNames, Resources, hash_resources
from csw_ner.features.spared import kinds_in_names
from csw_ner.files.code_hashes import hash_code
from csw_ner.files.hashing import hash_value
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.gazetteer.lists import GazetteerSource, as_sources, load_gazetteer
from csw_ner.limits import check_type_count
from csw_ner.networks.kinds import kind_of, own_kinds
from csw_ner.recipes.loading import is_recipe
from csw_ner.recipes.schema import Recipe
from csw_ner.saving.model import Model
from csw_ner.saving.source import names_a_model, open_model
from csw_ner.text.identity import text_key
from csw_ner.text.normalizer import NORMALIZED_KINDS
from csw_ner.training.fine_tuning import check_continues, continued_labels, continued_resources, report_types
from csw_ner.training.start import Start, load_recipe, starting_point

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
    source: Model | None = None
    """The model that is fine-tuned."""
    withheld: Sequence[Sentence] = ()
    """Sentences that the model will be scored on, and so must not meet as unlabelled text."""

    @classmethod
    def check(
        cls,
        start: Start,
        train: Corpus,
        dev: Corpus | None,
        overrides: Mapping[str, Any] | None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None,
        source: Model | None = None,
        withheld: Sequence[Sentence] = (),
    ) -> "Job":
        """`source` is the model that the recipe names, if it is open already."""
        recipe, opened = starting_point(start, overrides)
        if recipe.source:
            source = opened or source or open_model(recipe.source)
            check_continues(recipe, source)
        sentences = labelled_sentences(train, "training")

        held_out = None if dev is None else labelled_sentences(dev, "dev")
        spelled = list(spelled_like([*sentences, *(held_out or ())], source.labels.types if source else ()))
        sentences, held_out = spelled[: len(sentences)], spelled[len(sentences) :] or None
        names = load_gazetteer(*as_sources(gazetteer))
        job = cls(recipe, sentences, held_out, names, source if recipe.source else None, withheld)
        job._check_labels()
        if held_out is None and any(member.patience for member in recipe.members):
            raise InputError("members.patience stops training when dev F1 no longer rises, so it needs dev data.")
        for member in recipe.members:
            if member.framework == "torch":
                require("torch", "members.framework=torch")
                kind_of(member).check_has("twin")
        for number in recipe.pretrained_members:
            kind_of(recipe.members[number]).part("featurizer").check_pretrains(recipe.members[number])
        if recipe.decoder.share_held_out:
            job._check_parts()
        job.find_inputs()
        job._warn()
        return job

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.train) if self.source is None else continued_labels(self.train, self.source)

    @cached_property
    def casing(self) -> str:
        if self.recipe.text.casing != "auto":
            return self.recipe.text.casing
        words = [token for sentence in self.train for token in sentence.tokens]
        return "keep" if sum(word != word.lower() for word in words) > _CASED_SHARE * len(words) else "lower"

    def gather_resources(self) -> Resources:
        if self.source is None:
            return Resources.gather(self.recipe.resources, self.gazetteer)
        return continued_resources(self.recipe, self.source, self.gazetteer)

    def __getstate__(self) -> dict[str, Any]:
        """For a trial's process, which opens by name whatever it can, rather than have it sent."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"source": None} if self.source and self.source.origin else state

    @cached_property
    def parts(self) -> tuple[Sequence[Sentence], Sequence[Sentence]]:
        """The sentences for the members, and those held out for the stacker. No text is in both."""
        share = self.recipe.decoder.share_held_out
        texts = list(dict.fromkeys(sentence.tokens for sentence in self.train))
        drawn = np.random.default_rng(self.recipe.seed).permutation(len(texts))[: math.ceil(share * len(texts))]
        held = {texts[index] for index in drawn}
        return [s for s in self.train if s.tokens not in held], [s for s in self.train if s.tokens in held]

    @cached_property
    def unlabelled(self) -> list[Sentence]:
        """The text for the teacher to label."""
        return self._read_unseen(self.recipe.teacher.text)

    @cached_property
    def pretraining_text(self) -> list[Sentence]:
        return self._read_unseen(self.recipe.pretraining.text)

    def _read_unseen(self, files: Sequence[str]) -> list[Sentence]:
        """Less any text that is in the training, dev or withheld data."""
        texts = [text for text in read_unlabelled(files, self.recipe.text.tokenizer) if text]
        labelled = {text_key(s.tokens) for s in [*self.train, *(self.dev or ()), *self.withheld]} if texts else set()
        others = (text for text in texts if text_key(word for s in text for word in s.tokens) not in labelled)
        new = [sentence for text in others for sentence in text if text_key(sentence.tokens) not in labelled]
        if left_out := sum(map(len, texts)) - len(new):
            logger.warning("%d unlabelled texts are in the labelled data, and are left out.", left_out)
        return new

    @cached_property
    def teacher(self) -> "Model | Job | None":
        """A saved model, or the job that trains one with this job's data, resources and seed."""
        name = self.recipe.teacher.model
        if not name:
            return None
        if names_a_model(name):
            model = open_model(name).models[-1]
            if set(types := model.labels.types) != set(self.labels.types):
                raise InputError(
                    f"The teacher {name} has the types {', '.join(types)}, but the training data has "
                    f"{', '.join(self.labels.types)}. --rename can map the data's types to the teacher's."
                )
            return model
        if not is_recipe(name):
            raise InputError(f"The teacher '{name}' is neither a model's folder nor a recipe.")
        recipe = load_recipe(name, {**self._shared_resources(), "seed": self.recipe.seed})
        if recipe.teacher.model:
            raise InputError(f"The teacher '{name}' has a teacher of its own. Train it first, and give its folder.")
        # What the stacker is fitted to must be new to the students, and so to their teacher.
        return Job.check(recipe, self.parts[0], self.dev, None, self.gazetteer)

    @cached_property
    def scout(self) -> "Job | None":
        """It has a seed of its own, so that runs of any seed share its work."""
        if not self.recipe.scout.recipe:
            return None
        alone = {"teacher.model": "", "teacher.text": [], "scout.recipe": "", "members.patience": 0}
        recipe = load_recipe(self.recipe.scout.recipe, {**self._shared_resources(), **alone})
        return Job.check(recipe, self.train, None, None, self.gazetteer)

    def _shared_resources(self) -> dict[str, Any]:
        return {f"resources.{key}": value for key, value in self.recipe.resources if value and key != "vector_rows"}

    def find_inputs(self) -> dict[str, str]:
        """Hashing every input finds any that is missing."""
        return self.hashes

    def check_unseen(self, scored: Sequence[Sentence]) -> None:
        """Refuse a saved source or teacher whose record shows that it trained on a corpus that is to be scored."""
        for role, model in (("source", self.source), ("teacher", self.teacher)):
            if isinstance(model, Model) and model.record.get("inputs", {}).get("train") == hash_sentences(scored):
                raise InputError(
                    f"The {role} was trained on the sentences that would be scored. Give its recipe instead."
                )

    @cached_property
    def hashes(self) -> dict[str, str]:
        hashes = {"train": hash_sentences(self.train)}
        if self.source is None:
            hashes |= hash_resources(self.recipe.resources)
            for number, config in enumerate(self.recipe.members):
                named = kind_of(config).part("featurizer").check(config)
                hashes |= {f"{name} of member {number}": value for name, value in named.items()}
        else:
            lists = ResourceNames(gazetteers=self.recipe.resources.gazetteers)
            hashes |= {"source": self.source.content_hash(), **hash_resources(lists)}
        for name, kind in own_kinds(self.recipe.members).items():
            hashes[f"code of {name}"] = hash_value([hash_code(kind.network), hash_code(kind.config)])
        if self.dev is not None:
            hashes["dev"] = hash_sentences(self.dev)
        if len(self.gazetteer):
            hashes["gazetteer"] = self.gazetteer.fingerprint
        if isinstance(self.teacher, Job):
            hashes["teacher"] = hash_value([self.teacher.recipe.model_dump(), self.teacher.hashes])
        elif self.teacher is not None:
            hashes["teacher"] = self.teacher.content_hash()
        if self.scout is not None:
            hashes["scout"] = hash_value([self.scout.recipe.model_dump(), self.scout.hashes])
        if self.unlabelled:
            hashes["unlabelled text"] = hash_sentences(self.unlabelled)
        if self.pretraining_text:
            hashes["text for pretraining"] = hash_sentences(self.pretraining_text)
        return hashes

    def _check_labels(self) -> None:
        if not self.labels.types:
            raise InputError("No entity of the training data has a type. Add a corpus whose names have types.")
        check_type_count(self.labels.types, "The training data")
        kind = self.recipe.decoder.kind
        if not DECODERS[kind].takes_partial_labels and any(map(is_partly_labelled, self.train)):
            raise InputError(f"{kind} cannot learn from partly labelled data. Set decoder.kind to network or blend.")

    def _check_parts(self) -> None:
        if not all(map(count_entities, self.parts)):
            raise InputError(
                f"With decoder.held_out={self.recipe.decoder.held_out}, the members or the stacker would see no "
                "entity. Change it, or set decoder.kind=network."
            )

    def _warn(self) -> None:
        if self.source is not None:
            report_types(self.labels, self.source)
        if unseen := sorted(set(Labels.of(self.dev or ()).types) - set(self.labels.types)):
            logger.warning("The dev data has types that training lacks, so none can be found: %s", ", ".join(unseen))
        if any(member.replaces_names for member in self.recipe.members):
            for kind, count in kinds_in_names(self.train, NORMALIZED_KINDS).items():
                logger.warning(
                    "%s of the %s training entities hold a %s, and this recipe replaces every %s by one mark. "
                    "To keep them, set members.normalize=auto.",
                    *(f"{number:,}" for number in (count, sum(count_entities(self.train).values()))),
                    kind,
                    kind,
                )
        uses = {member.gazetteer_use for member in self.recipe.members}
        resources = self.recipe.resources
        has_list = len(self.gazetteer) or resources.gazetteers
        if has_list and uses == {"none"}:
            logger.warning("No member of this recipe reads a gazetteer, so the lists change nothing.")
        if "needed" in uses and not (self.source or has_list or resources.twitter_lexicons or resources.spanish_names):
            logger.warning("No --gazetteer was given. The model will have no names until tagging gives it a list.")


def labelled_sentences(corpus: Corpus, role: str) -> list[Sentence]:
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
