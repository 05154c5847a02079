"""Hard-negative mining: a small model, the recipe's `scout`, finds hard negatives and missing annotations."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from csw_ner.corpus.folds import split_folds
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence, count_entities, hash_sentences
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE, tags_from_spans
from csw_ner.crf.decoding import word_probabilities
from csw_ner.features.inputs import Inputs
from csw_ner.fetching.cache import cached
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.saving.model import Model
from csw_ner.training.job import Job

logger = logging.getLogger(__name__)


def with_hard_negatives(job: Job, train: Inputs, run: Callable[[Job], Model]) -> Inputs:
    """Likely missing annotations also become partial labels. `run` trains the scout on a fold."""
    config, labels = job.recipe.scout, job.labels
    views = _out_of_fold_probabilities(job, run)
    sentences = [
        with_missing_annotations(sentence, view, labels, config.gap)
        for sentence, view in zip(train.sentences, views, strict=True)
    ]
    hard = {s.tokens for s, view in zip(sentences, views) if not s.spans() and 1 - view[:, 0].min() > config.suspect}
    missing = sum(count_entities(sentences).values()) - sum(count_entities(train.sentences).values())
    logger.info("Found %s hard negatives and %s likely missing annotations", f"{len(hard):,}", f"{missing:,}")
    return replace(train, sentences=sentences, hard=frozenset(hard))


def with_missing_annotations(
    sentence: Sentence, probabilities: np.ndarray, labels: Labels, threshold: float
) -> Sentence:
    """An entity that the scout is sure of, over words that are all `O`, may be either its type or `O`."""
    (suspected,) = labels.tagged([sentence], probabilities.argmax(axis=1))
    sureness, tags = probabilities.max(axis=1).clip(max=1), sentence.tags or ()
    missing = [
        span._replace(label=f"{ANY_TYPE}{span.label}|{OUTSIDE}")
        for span in suspected.spans()
        if sureness[span.start : span.end].min() > threshold and set(tags[span.start : span.end]) == {OUTSIDE}
    ]
    spans = sorted([*sentence.spans(), *missing])
    return replace(sentence, tags=tags_from_spans(spans, len(sentence))) if missing else sentence


def _out_of_fold_probabilities(job: Job, run: Callable[[Job], Model]) -> list[np.ndarray]:
    """Each training sentence's probabilities by word and label, from a scout that never saw the sentence."""
    scout, sentences, folds = job.scout, job.parts[0], job.recipe.scout.folds
    assert scout is not None, "only a job with a scout asks for its view"
    by_text: dict[Sequence[str], np.ndarray] = {}

    def look(rest: Sequence[Sentence], fold: Sequence[Sentence], path: Path) -> None:
        logger.info("Mining hard negatives in one of %d folds", folds)
        save_arrays(path, {"probabilities": _probabilities(run(replace(scout, train=rest)), fold, job.labels)})

    for rest, fold in split_folds(sentences, folds):
        key = [job.hashes["scout"], hash_sentences(rest), hash_sentences(fold), job.labels.types]
        rows = cached("scouted", key, partial(look, rest, fold), lambda path: load_arrays(path)[0]["probabilities"])
        by_text |= dict(zip((sentence.tokens for sentence in fold), np.split(rows, np.cumsum(list(map(len, fold))))))
    return [by_text[sentence.tokens] for sentence in sentences]


def _probabilities(scout: Model, sentences: Sequence[Sentence], labels: Labels) -> np.ndarray:
    """A fold may lack a rare type, whose labels then have no probability."""
    inputs = scout.prepare(sentences)
    found = np.zeros((inputs.lengths.sum(), len(labels)), np.float32)
    places = [labels.places[name] for name in scout.labels.names]
    found[:, places] = word_probabilities(scout.emissions(inputs), inputs.lengths, scout.decoder.chain.constrained())
    return found
