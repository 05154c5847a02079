"""Cross-validation."""

from collections.abc import Sequence

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError

Split = tuple[Sequence[Sentence], Sequence[Sentence]]
"""The sentences to train on, and those to score."""


def split_folds(sentences: Sequence[Sentence], folds: int) -> list[Split]:
    """Copies of a text share a fold, and the folds are the same in every call."""
    texts = list(dict.fromkeys(sentence.tokens for sentence in sentences))
    if len(texts) < folds:
        raise InputError(f"{len(texts)} different sentences cannot fill {folds} folds.")
    fold_of = dict(zip(texts, np.random.default_rng(0).permutation(len(texts)) % folds))
    return [
        ([s for s in sentences if fold_of[s.tokens] != fold], [s for s in sentences if fold_of[s.tokens] == fold])
        for fold in range(folds)
    ]
