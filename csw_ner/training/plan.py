"""Step 1 of training: from a recipe and its data to a `Plan`, in which every input is opened, checked and hashed."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.corpus.folding import text_key
from csw_ner.corpus.labels import Labels, is_partly_labelled
from csw_ner.corpus.languages import has_language_ids
from csw_ner.corpus.normalizer import NORMALIZED_KINDS
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.sentence import Sentence, count_entities, hash_sentences, origins_of
from csw_ner.corpus.splits import Split
from csw_ner.corpus.texts import read_unlabelled
from csw_ner.errors import InputError, require
from csw_ner.files.code_hashes import describe_setup_and_code, hash_code
from csw_ner.files.hashing import Stamp, hash_path, hash_stamp, hash_value, stamp_of
from csw_ner.limits import check_type_count
from csw_ner.model.decoders import DECODERS
from csw_ner.model.model import Model
from csw_ner.model.recipe import Recipe, is_recipe
from csw_ner.model.sources import names_a_model, open_model
from csw_ner.networks.inputs import kinds_in_names
from csw_ner.networks.kinds import kind_of, own_kinds
from csw_ner.resources.collection import Resources, stamp_resources
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.gazetteer.lists import GazetteerSource, as_sources, load_gazetteer
from csw_ner.tagging.tagger import Tagger, model_of
from csw_ner.training.start import IN_MEMORY, Start, check_continues, continued_labels, load_recipe, report_types

logger = logging.getLogger(__name__)

# A corpus with fewer capitals than this was lower-cased, and a model of it would be thrown by any.
_CASED_SHARE = 0.002


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What a run is given beside its recipe."""

    train: Sequence[Sentence]
    dev: Sequence[Sentence] | None = None
    lists: Gazetteer = field(default_factory=Gazetteer)
    """Names beside those of the recipe's own lists."""
    withheld: Sequence[Sentence] = ()
    """Sentences that will be scored, and that no model of the run may therefore read as unlabelled text."""
    source: Model | None = None
    """A model that was given as a `Tagger`, and so cannot be opened by its name."""
    untagged: Sequence[Sentence] = ()
    """Sentences that have language ids and no entity tags."""

    @classmethod
    def read(
        cls,
        start: Start,
        train: Corpus,
        dev: Corpus | None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    ) -> "TrainingData":
        sentences = labelled_sentences(train, "training")
        scored = None if dev is None else labelled_sentences(dev, "dev")
        source = model_of(start) if isinstance(start, Tagger) else None
        return cls(sentences, scored, load_gazetteer(*as_sources(gazetteer)), source=source)

    @classmethod
    def read_with_ids(
        cls,
        start: Start,
        train: Corpus,
        dev: Corpus | None,
        gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    ) -> "TrainingData":
        """Read the data of a run that also learns languages, for which sentences with ids need no entities."""
        (tagged, untagged), (scored, unscored) = _apart_from_ids_alone(train), _apart_from_ids_alone(dev or ())
        if untagged and not tagged:
            return cls([], source=model_of(start) if isinstance(start, Tagger) else None, untagged=untagged)
        has_dev = dev is not None and bool(scored or not unscored)
        return replace(cls.read(start, tagged, scored if has_dev else None, gazetteer), untagged=untagged)

    @property
    def with_ids(self) -> list[Sentence]:
        return list(filter(has_language_ids, [*self.train, *self.untagged]))

    def for_split(self, train: Sequence[Sentence], scored: Sequence[Sentence]) -> "TrainingData":
        return replace(self, train=train, withheld=[*self.withheld, *scored])


@dataclass(frozen=True, eq=False)
class Plan:
    """A run that is ready to train. A teacher or a scout that must be trained first is a plan too."""

    recipe: Recipe
    data: TrainingData
    for_members: Sequence[Sentence]
    for_decoder: Sequence[Sentence]
    """The training sentences that `decoder.held_out` keeps from the members."""
    labels: Labels
    casing: str
    resources: Resources
    source: Model | None
    teacher: "Model | Plan | None"
    scout: "Plan | None"
    unlabelled: Sequence[Sentence]
    """The text for the teacher to label."""
    pretraining_text: Sequence[Sentence]
    hashes: dict[str, str]
    """The hash of each input, under its role."""
    files: dict[str, str]
    """The hash of each file or model that this recipe, its teacher's or its scout's names, under that name."""
    provenance: dict[str, Any]
    """What it takes to train the model again: its inputs and the set-up. It holds no path and no text."""

    @property
    def fingerprint(self) -> str:
        return hash_value([self.recipe.model_dump(), self.hashes])

    def saved_models(self) -> list[tuple[str, Model]]:
        """Return the trained models that it learns from, each with its role."""
        own = [(role, m) for role, m in (("source", self.source), ("teacher", self.teacher)) if isinstance(m, Model)]
        inner = (plan for plan in (self.teacher, self.scout) if isinstance(plan, Plan))
        return [*own, *(found for plan in inner for found in plan.saved_models())]

    def check_unseen(self, scored: Sequence[Sentence]) -> None:
        """Refuse to score sentences that a saved source or teacher was trained on."""
        for role, model in self.saved_models():
            if model.was_trained_on(scored):
                raise InputError(
                    f"The {role} was trained on the sentences that would be scored. Give its recipe instead."
                )


def resolve(recipe: Recipe, data: TrainingData, earlier: Plan | None = None) -> Plan:
    """Open and check all that training needs. The resources of an `earlier` plan are reused if they are the same."""
    if not (data.train or recipe.source):
        logger.info("The data has language ids and no entities, so the model learns only languages.")
        recipe = load_recipe("crf", {"seed": recipe.seed, **{f"text.{key}": value for key, value in recipe.text}})
    source = _open_source(recipe, data)
    provenance: dict[str, Any] = {"train": origins_of([*data.train, *data.untagged]), "dev": origins_of(data.dev or ())}
    spelled = list(spelled_like([*data.train, *(data.dev or ())], source.labels.types if source else ()))
    data = replace(data, train=spelled[: len(data.train)], dev=spelled[len(data.train) :] or None)
    labels = Labels.of(data.train) if source is None else continued_labels(data.train, source)
    if data.train:
        _check_recipe_suits_data(recipe, data, labels)
    for_members, for_decoder = _hold_out(recipe, data.train)

    stamps = {} if source else stamp_resources(recipe.resources)
    own_lists = [load_gazetteer(name) for name in recipe.resources.gazetteers]
    lists = load_gazetteer(*own_lists, data.lists)
    teacher = _teacher(recipe, data.for_split(for_members, for_decoder), labels)
    scout = _scout(recipe, data)
    unlabelled = _read_unseen(recipe.teacher.text, recipe, data)
    pretraining_text = _read_unseen(recipe.pretraining.text, recipe, data)

    named = _named_inputs(recipe, source, teacher, stamps, own_lists)
    hashes = _hash_data(data, unlabelled, pretraining_text) | _hash_own_code(recipe)
    hashes |= {role: digest for role, (_, digest) in named.items()}
    files = dict(named.values())
    for role, inner in (("teacher", teacher), ("scout", scout)):
        if isinstance(inner, Plan):
            hashes[role], files = inner.fingerprint, files | inner.files
    provenance |= _stamp_other_inputs(recipe, stamps) | {"lists": lists.origins, "setup": describe_setup_and_code()}
    if any(member.framework == "torch" for member in recipe.networks):
        provenance["twin"] = import_module("csw_ner.networks.twins").describe_torch()

    if source is not None:
        resources = replace(source.resources, gazetteer=source.resources.gazetteer + lists)
    elif earlier and _resource_key(earlier.recipe, earlier.files, earlier.data) == _resource_key(recipe, files, data):
        resources = earlier.resources
    else:
        resources = Resources.gather(recipe.resources, lists)
    return Plan(
        recipe=recipe,
        data=data,
        for_members=for_members,
        for_decoder=for_decoder,
        labels=labels,
        casing=_casing(recipe, data.train or data.untagged),
        resources=resources,
        source=source,
        teacher=teacher,
        scout=scout,
        unlabelled=unlabelled,
        pretraining_text=pretraining_text,
        hashes=hashes,
        files=files,
        provenance=provenance,
    )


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


def _apart_from_ids_alone(corpus: Corpus) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences that are for entities, and those that have language ids alone."""
    sentences = as_sentences(corpus)
    has_entities = any(sentence.spans() for sentence in sentences)
    parts: tuple[list[Sentence], list[Sentence]] = [], []
    for sentence in sentences:
        parts[has_language_ids(sentence) and (sentence.tags is None or not has_entities)].append(sentence)
    return parts


def warn_about(plan: Plan) -> None:
    """Warn of what the user may not have meant. Only the run that they asked for warns, and not its folds or trials."""
    if plan.source is not None:
        report_types(plan.labels, plan.source)
    if unseen := sorted(set(Labels.of(plan.data.dev or ()).types) - set(plan.labels.types)):
        logger.warning("The dev data has types that training lacks, so none can be found: %s", ", ".join(unseen))
    if any(member.replaces_names for member in plan.recipe.members):
        for kind, count in kinds_in_names(plan.data.train, NORMALIZED_KINDS).items():
            logger.warning(
                "%s of the %s training entities hold a %s, and this recipe replaces every %s by one mark. "
                "To keep them, set members.normalize=auto.",
                *(f"{number:,}" for number in (count, sum(count_entities(plan.data.train).values()))),
                kind,
                kind,
            )
    uses = {member.gazetteer_use for member in plan.recipe.members}
    resources = plan.recipe.resources
    has_list = len(plan.data.lists) or resources.gazetteers
    if has_list and uses == {"none"}:
        logger.warning("No member of this recipe reads a gazetteer, so the lists change nothing.")
    if "needed" in uses and not (plan.source or has_list or resources.twitter_lexicons or resources.spanish_names):
        logger.warning("No --gazetteer was given. The model will have no names until tagging gives it a list.")


def _open_source(recipe: Recipe, data: TrainingData) -> Model | None:
    if not recipe.source:
        return None
    given = data.source
    source = given if given and recipe.source == (given.origin or IN_MEMORY) else open_model(recipe.source)
    check_continues(recipe, source)
    return source


def _check_recipe_suits_data(recipe: Recipe, data: TrainingData, labels: Labels) -> None:
    if not labels.types:
        raise InputError("No entity of the training data has a type. Add a corpus whose names have types.")
    check_type_count(labels.types, "The training data")
    kind, is_partial = recipe.decoder.kind, any(map(is_partly_labelled, data.train))
    if is_partial and not DECODERS[kind].takes_partial_labels:
        raise InputError(f"{kind} cannot learn from partly labelled data. Set decoder.kind to network or blend.")
    crfs = [member for member in recipe.members if member not in recipe.networks]
    if any(is_partial or (member.use_scout and recipe.scout.gap < 1) for member in crfs):
        raise InputError(
            'A member with network = "crf" cannot learn from partly labelled data, nor from a scout\'s gaps. '
            "Use a recipe of neural networks alone, such as small or xlmr."
        )
    for member in recipe.networks:
        if member.patience and data.dev is None:
            raise InputError("members.patience stops training when dev F1 no longer rises, so it needs dev data.")
        if member.framework == "torch":
            require("torch", "members.framework=torch")
            kind_of(member).check_has("twin")
    for number in recipe.pretrained_members:
        kind_of(recipe.members[number]).part("featurizer").check_pretrains(recipe.members[number])


def _hold_out(recipe: Recipe, train: Sequence[Sentence]) -> Split:
    """Return the sentences for the members, and those for the decoder. No text is in both."""
    share = recipe.decoder.share_held_out
    texts = list(dict.fromkeys(sentence.tokens for sentence in train))
    drawn = np.random.default_rng(recipe.seed).permutation(len(texts))[: math.ceil(share * len(texts))]
    held = {texts[index] for index in drawn}
    parts = [s for s in train if s.tokens not in held], [s for s in train if s.tokens in held]
    if share and not all(map(count_entities, parts)):
        raise InputError(
            f"With decoder.held_out={share}, the members or the stacker would see no entity. Change it, or set "
            "decoder.kind=network."
        )
    return parts


def _casing(recipe: Recipe, train: Sequence[Sentence]) -> str:
    if recipe.text.casing != "auto":
        return recipe.text.casing
    words = [token for sentence in train for token in sentence.tokens]
    return "keep" if sum(word != word.lower() for word in words) > _CASED_SHARE * len(words) else "lower"


def _teacher(recipe: Recipe, data: TrainingData, labels: Labels) -> Model | Plan | None:
    """Open a saved teacher, or plan one with this run's data, resources and seed."""
    name = recipe.teacher.model
    if not name:
        return None
    if names_a_model(name):
        model = open_model(name).models[-1]
        if set(types := model.labels.types) != set(labels.types):
            raise InputError(
                f"The teacher {name} has the types {', '.join(types)}, but the training data has "
                f"{', '.join(labels.types)}. --rename can map the data's types to the teacher's."
            )
        return model
    if not is_recipe(name):
        raise InputError(f"The teacher '{name}' is neither a model's folder nor a recipe.")
    own = load_recipe(name, {**_shared_resources(recipe), "seed": recipe.seed})
    if own.teacher.model:
        raise InputError(f"The teacher '{name}' has a teacher of its own. Train it first, and give its folder.")
    return resolve(own, data)


def _scout(recipe: Recipe, data: TrainingData) -> Plan | None:
    """Plan the scout. It keeps the seed of its own recipe, so that runs of any seed share its work."""
    if not recipe.scout.recipe:
        return None
    alone = {"teacher.model": "", "teacher.text": [], "scout.recipe": ""}
    own = load_recipe(recipe.scout.recipe, {**_shared_resources(recipe), **alone})
    own = own.with_values({"members.patience": 0} if own.networks else {})
    return resolve(own, replace(data.for_split(data.train, data.dev or ()), dev=None))


def _shared_resources(recipe: Recipe) -> dict[str, Any]:
    """Return the keys with which a teacher or a scout uses this recipe's resources, and leaves out what it does."""
    given = dict(recipe.resources)
    left_out = given.pop("left_out")
    return {f"resources.{key}": v for key, v in given.items() if (v or key in left_out) and key != "vector_rows"}


def _read_unseen(files: Sequence[str], recipe: Recipe, data: TrainingData) -> list[Sentence]:
    """Read unlabelled sentences, leaving out any that are in the training, dev or withheld data."""
    texts = [text for text in read_unlabelled(files, recipe.text.tokenizer) if text]
    labelled = {text_key(s.tokens) for s in [*data.train, *(data.dev or ()), *data.withheld]} if texts else set()
    others = (text for text in texts if text_key(word for s in text for word in s.tokens) not in labelled)
    new = [sentence for text in others for sentence in text if text_key(sentence.tokens) not in labelled]
    if left_out := sum(map(len, texts)) - len(new):
        logger.warning("%d unlabelled texts are in the labelled data, and are left out.", left_out)
    return new


def _named_inputs(
    recipe: Recipe,
    source: Model | None,
    teacher: Model | Plan | None,
    stamps: Mapping[str, Stamp],
    lists: Sequence[Gazetteer],
) -> dict[str, tuple[str, str]]:
    """Return the name and the hash of each file or model that the recipe names, under its role."""
    named = {key: (getattr(recipe.resources, key), hash_stamp(stamp)) for key, stamp in stamps.items()}
    for number, (name, names) in enumerate(zip(recipe.resources.gazetteers, lists), 1):
        named[f"gazetteer {number}"] = name, names.fingerprint
    for role, name, model in (("source", recipe.source, source), ("teacher", recipe.teacher.model, teacher)):
        if isinstance(model, Model):
            named[role] = name, model.models[-1].content_hash()
    for number, member in enumerate(() if source else recipe.members):
        for key, digest in kind_of(member).part("featurizer").check(member).items():
            named[f"{key} of member {number}"] = getattr(member, key), digest
    others = [*recipe.teacher.text, *recipe.pretraining.text, recipe.teacher.model, recipe.scout.recipe]
    for number, name in enumerate((name for name in others if Path(name).is_file()), 1):
        named[f"file {number}"] = name, hash_path(name)
    return named


def _hash_data(data: TrainingData, unlabelled: Sequence[Sentence], pretraining: Sequence[Sentence]) -> dict[str, str]:
    corpora = {"train": data.train, "dev": data.dev, "unlabelled text": unlabelled, "text for pretraining": pretraining}
    hashes = {role: hash_sentences(sentences) for role, sentences in corpora.items() if sentences}
    if with_ids := data.with_ids:
        hashes["languages"] = hash_value([[sentence.tokens, sentence.languages] for sentence in with_ids])
    return hashes | ({"gazetteer": data.lists.fingerprint} if len(data.lists) else {})


def _hash_own_code(recipe: Recipe) -> dict[str, str]:
    kinds = own_kinds(recipe.members).items()
    return {f"code of {name}": hash_value([hash_code(kind.network), hash_code(kind.config)]) for name, kind in kinds}


def _stamp_other_inputs(recipe: Recipe, stamps: Mapping[str, Stamp]) -> dict[str, Any]:
    """Return what `reproduce` needs to find the inputs that the recipe names, wherever they lie."""
    named = {"source": recipe.source, "teacher.model": recipe.teacher.model, "scout.recipe": recipe.scout.recipe}
    for number, member in enumerate(() if recipe.source else recipe.members):
        named |= {f"members.{number}.{key}": value for key, value in member.checkpoints().items()}
    keys: dict[str, Any] = {f"resources.{key}": stamp for key, stamp in stamps.items()}
    keys |= {key: stamp_of(value) if Path(value).exists() else value for key, value in named.items() if value}
    texts = {"unlabelled": recipe.teacher.text, "pretraining": recipe.pretraining.text}
    return {"keys": keys, **{role: list(map(stamp_of, files)) for role, files in texts.items()}}


def _resource_key(recipe: Recipe, files: Mapping[str, str], data: TrainingData) -> object:
    return recipe.source, recipe.resources, files, data.lists.fingerprint
