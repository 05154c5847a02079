"""Step 2 of training: what the members learn from, once a scout, a teacher or a source has had its say."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE, tags_from_spans
from csw_ner.model.recipe import ScoutConfig
from csw_ner.networks.augmentation import name_swapped_copies
from csw_ner.networks.inputs import Inputs
from csw_ner.training.plan import Plan
from csw_ner.training.rehearsal import (
    likeliest_tags,
    needs_rehearsal,
    with_probabilities,
    with_rehearsal,
    within_allowed,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingSet:
    for_members: Inputs
    without_scout: Inputs
    """For the members that have `use_scout` off."""
    for_decoder: Inputs
    """The held-out sentences or, if there are none, the members' own with their gold tags."""
    dev: Inputs | None
    pretraining_text: Inputs | None


def training_set(plan: Plan, scouted: np.ndarray | None, taught: np.ndarray | None) -> TrainingSet:
    """Build the training set. Both arrays have a probability for each label at each word.

    `scouted` is the scout's, for the training sentences. `taught` is the teacher's, for `texts_to_teach`.
    """

    def prepare(sentences: Sequence[Sentence]) -> Inputs:
        return Inputs.prepare(sentences, plan.resources, plan.casing, reused=True)

    def with_help(train: Inputs) -> Inputs:
        if taught is not None:
            return replace(prepare(_taught_sentences(plan, train, taught)), hard=train.hard)
        if plan.source is not None and needs_rehearsal(plan.recipe.networks, train.sentences, plan.source):
            return with_rehearsal(train, plan.source, plan.labels, plan.casing)
        return train

    gold = prepare(plan.for_members)
    mined = gold if scouted is None else with_hard_negatives(gold, scouted, plan.labels, plan.recipe.scout)
    for_members = without_scout = with_help(mined)
    if scouted is not None and not all(member.use_scout for member in plan.recipe.members):
        without_scout = with_help(gold)
    return TrainingSet(
        for_members=for_members,
        without_scout=without_scout,
        for_decoder=prepare(plan.for_decoder) if plan.for_decoder else gold,
        dev=prepare(plan.data.dev) if plan.data.dev else None,
        pretraining_text=prepare([*plan.for_members, *plan.pretraining_text]) if plan.recipe.pretraining.text else None,
    )


def with_hard_negatives(train: Inputs, scouted: np.ndarray, labels: Labels, keys: ScoutConfig) -> Inputs:
    """Mark the entity-free sentences in which the scout suspects a name, and open its likely missing annotations."""
    views = np.split(scouted, np.cumsum(train.lengths)[:-1])
    sentences = [with_missing_annotations(s, view, labels, keys.gap) for s, view in zip(train.sentences, views)]
    hard = {s.tokens for s, view in zip(sentences, views) if not s.spans() and 1 - view[:, 0].min() > keys.suspect}
    missing = sum(count_entities(sentences).values()) - sum(count_entities(train.sentences).values())
    logger.info("Found %s hard negatives and %s likely missing annotations", f"{len(hard):,}", f"{missing:,}")
    return replace(train, sentences=sentences, hard=frozenset(hard))


def with_missing_annotations(
    sentence: Sentence, probabilities: np.ndarray, labels: Labels, threshold: float
) -> Sentence:
    """Open up each entity that the scout is sure of over words that are all `O`: it may be its type or `O`."""
    (suspected,) = labels.tagged([sentence], probabilities.argmax(axis=1))
    sureness, tags = probabilities.max(axis=1).clip(max=1), sentence.tags or ()
    missing = [
        span._replace(label=f"{ANY_TYPE}{span.label}|{OUTSIDE}")
        for span in suspected.spans()
        if sureness[span.start : span.end].min() > threshold and set(tags[span.start : span.end]) == {OUTSIDE}
    ]
    spans = sorted([*sentence.spans(), *missing])
    return replace(sentence, tags=tags_from_spans(spans, len(sentence))) if missing else sentence


def texts_to_teach(plan: Plan) -> list[Sequence[Sentence]]:
    """Return the training sentences, copies of them with other names, and the unlabelled text."""
    # Not the recipe's seed, so that students of any seed share the teacher's work.
    rng = np.random.default_rng(0)
    copies = name_swapped_copies(plan.for_members, plan.resources.gazetteer, plan.recipe.teacher.copies, rng)
    return [plan.for_members, copies, plan.unlabelled]


def _taught_sentences(plan: Plan, train: Inputs, taught: np.ndarray) -> list[Sentence]:
    """Give every sentence the teacher's probabilities, mixed with the gold tags where it has any."""
    gold, copies, unlabelled = texts_to_teach(plan)
    own, others = np.split(taught, [train.lengths.sum()])
    # Where a tag leaves several labels possible, the teacher shares the gold weight out among them.
    own = own + plan.recipe.teacher.gold_weight * (within_allowed(own, plan.labels.allowed(train.sentences)) - own)
    new = likeliest_tags([*copies, *unlabelled], others, plan.labels)
    return with_probabilities([*gold, *new], np.concatenate([own, others], dtype=np.float32))
