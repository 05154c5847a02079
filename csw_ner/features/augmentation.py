"""Each epoch's own version of the training data."""

from dataclasses import replace

import numpy as np

from csw_ner.corpus.augmentation import lower_some, swap_mentions, thin_out
from csw_ner.features.inputs import Inputs
from csw_ner.recipes.members import MemberConfig


def augment(train: Inputs, config: MemberConfig, rng: np.random.Generator) -> Inputs:
    """`train` itself if the recipe changes nothing, so that its features need computing only once."""
    sentences = train.sentences
    if config.entity_free_share < 1:
        sentences = thin_out(sentences, config.entity_free_share, rng, train.hard)
    if config.swap_mentions:
        sentences = swap_mentions(sentences, train.sentences, config.swap_mentions, rng)
    if config.lower_case:
        sentences = lower_some(sentences, config.lower_case, rng)
    return (
        train if sentences is train.sentences else replace(train, sentences=sentences, reused=False, drawn_from=train)
    )
