"""Distillation: what a student trains on, with a teacher's probabilities for it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from csw_ner.augmentation.names import name_swapped_copies
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.crf.decoding import Chain, viterbi, word_probabilities
from csw_ner.features.inputs import Inputs
from csw_ner.fetching.cache import cached
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.progress import track
from csw_ner.saving.model import Model
from csw_ner.training.job import Job

logger = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 2_000
_TINY = 1e-30


def taught_inputs(job: Job, train: Inputs, teacher: Callable[[], Model]) -> Inputs:
    """`train`, copies of it with other names, and the job's unlabelled text. `teacher` is called only if needed."""
    config, gold = job.recipe.teacher, job.parts[0]
    # Not the recipe's seed, so that students of any seed share the teacher's work.
    copies = name_swapped_copies(gold, train.resources.gazetteer, config.copies, np.random.default_rng(0))
    new = [*copies, *job.unlabelled]
    probabilities = _kept_probabilities(job.hashes["teacher"], [gold, copies, job.unlabelled], cache(teacher))
    own = int(train.lengths.sum())
    # Where a tag leaves several labels possible, the teacher shares the gold weight out among them.
    as_gold = within_allowed(probabilities[:own], job.labels.allowed(train.sentences))
    probabilities[:own] += config.gold_weight * (as_gold - probabilities[:own])
    labelled = [*gold, *likeliest_tags(new, probabilities[own:], job.labels)]
    rows = np.split(probabilities, np.cumsum(list(map(len, labelled))))
    taught = [replace(sentence, probabilities=own_rows) for sentence, own_rows in zip(labelled, rows)]
    return replace(Inputs.prepare(taught, train.resources, job.casing, reused=True), hard=train.hard)


def _kept_probabilities(
    teacher_hash: str, parts: Sequence[Sequence[Sentence]], teacher: Callable[[], Model]
) -> np.ndarray:
    """Cached in pieces, so that a killed run, another student or a search does not run the teacher again.

    No piece spans two parts, so the work on the unlabelled text outlives a change to the training data.
    """

    def piece(some: Sequence[Sentence]) -> np.ndarray:
        return cached(
            "taught",
            [teacher_hash, hash_sentences(some)],
            lambda path: save_arrays(path, {"probabilities": _probabilities(teacher(), some)}),
            lambda path: load_arrays(path)[0]["probabilities"],
        )

    logger.info("The teacher has %s sentences to label", f"{sum(map(len, parts)):,}")
    pieces = [some for part in parts for some in _pieces(part)]
    return np.concatenate([piece(some) for some in track(pieces, "Teaching")])


def _pieces(sentences: Sequence[Sentence]) -> Iterator[Sequence[Sentence]]:
    return (sentences[start : start + _SENTENCES_AT_ONCE] for start in range(0, len(sentences), _SENTENCES_AT_ONCE))


def _probabilities(teacher: Model, sentences: Sequence[Sentence]) -> np.ndarray:
    """With the types in alphabetical order, as the student has them."""
    inputs = teacher.prepare(sentences)
    found = word_probabilities(teacher.emissions(inputs), inputs.lengths, teacher.decoder.chain.constrained())
    order = [teacher.labels.places[name] for name in Labels(sorted(teacher.labels.types)).names]
    return found[:, order].astype(np.float32)


def within_allowed(probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    kept = allowed * (probabilities + _TINY)
    shares: np.ndarray = kept / kept.sum(axis=1, keepdims=True)
    return shares


def likeliest_tags(sentences: Sequence[Sentence], probabilities: np.ndarray, labels: Labels) -> list[Sentence]:
    chain = Chain.of(np.zeros((len(labels), len(labels)))).constrained()
    return labels.tagged(sentences, viterbi(np.log(probabilities + _TINY), list(map(len, sentences)), chain))
