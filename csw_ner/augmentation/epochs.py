"""Each epoch's own version of the training data."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from csw_ner.augmentation.names import swap_mentions
from csw_ner.corpus.sentence import Sentence
from csw_ner.features.inputs import Inputs
from csw_ner.section import Section, Share

# Data that labels every type shows the old ones too, and so needs less rehearsal.
_REHEARSAL_FOR_PARTIAL_LABELS, _REHEARSAL_FOR_FULL_LABELS = 700, 150
_OWN_SENTENCES_BESIDE_REHEARSAL = 175


class AugmentationKeys(Section):
    entity_free_share: Share = 1.0
    swap_mentions: Share = 0.0
    lower_case: Share = 0.0
    upper_case: Share = 0.0
    rehearsal: NonNegativeInt | Literal["auto"] = 0


def augment(train: Inputs, config: AugmentationKeys, rng: np.random.Generator) -> Inputs:
    """`train` itself if the recipe changes nothing, so that its features need computing only once."""
    sentences = train.sentences
    if config.entity_free_share < 1:
        sentences = downsample_negatives(sentences, config.entity_free_share, rng, train.hard)
    rehearsed = _sentences_to_rehearse(train, config)
    if rehearsed:
        # A few examples are repeated, or the rehearsal would drown them.
        sentences = list(sentences) * max(1, round(_OWN_SENTENCES_BESIDE_REHEARSAL / len(sentences)))
    if config.swap_mentions:
        sentences = swap_mentions(sentences, train.sentences, config.swap_mentions, rng)
    for case, share in ((str.lower, config.lower_case), (str.upper, config.upper_case)):
        if share:
            sentences = recase_some(sentences, case, share, rng)
    if rehearsed:
        sentences = [*sentences, *(train.rehearsal[i] for i in rng.integers(len(train.rehearsal), size=rehearsed))]
    return (
        train if sentences is train.sentences else replace(train, sentences=sentences, reused=False, drawn_from=train)
    )


def _sentences_to_rehearse(train: Inputs, config: AugmentationKeys) -> int:
    if not train.rehearsal:
        return 0
    if config.rehearsal != "auto":
        return config.rehearsal
    is_partial = any(sentence.labelled_types for sentence in train.sentences)
    return _REHEARSAL_FOR_PARTIAL_LABELS if is_partial else _REHEARSAL_FOR_FULL_LABELS


def downsample_negatives(
    sentences: Sequence[Sentence], share: float, rng: np.random.Generator, hard: Container[Sequence[str]] = ()
) -> list[Sentence]:
    """Every sentence that has an entity or whose tokens are `hard`, and a `share` of the others."""
    draws = rng.random(len(sentences))
    return [s for s, draw in zip(sentences, draws) if draw < share or s.spans() or s.tokens in hard]


def recase_some(
    sentences: Sequence[Sentence], case: Callable[[str], str], share: float, rng: np.random.Generator
) -> list[Sentence]:
    """The sentences, with a `share` of them in another letter case."""
    return [
        replace(sentence, tokens=list(map(case, sentence.tokens))) if draw < share else sentence
        for sentence, draw in zip(sentences, rng.random(len(sentences)))
    ]
