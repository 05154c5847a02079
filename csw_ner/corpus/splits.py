"""Dividing a corpus, and finding scored sentences that were also trained on."""

import base64
import logging
import math
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from csw_ner.corpus.folding import text_key
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError

Split = tuple[Sequence[Sentence], Sequence[Sentence]]
"""The sentences to train on, and those to score."""


_BITS_FOR_A_TEXT = 3.5


def split_folds(sentences: Sequence[Sentence], folds: int) -> list[Split]:
    """Split the sentences for cross-validation. Copies of a text share a fold, and every call gives the same folds."""
    texts = list(dict.fromkeys(sentence.tokens for sentence in sentences))
    if len(texts) < folds:
        raise InputError(f"{len(texts)} different sentences cannot fill {folds} folds.")
    fold_of = dict(zip(texts, np.random.default_rng(0).permutation(len(texts)) % folds))
    return [
        ([s for s in sentences if fold_of[s.tokens] != fold], [s for s in sentences if fold_of[s.tokens] == fold])
        for fold in range(folds)
    ]


logger = logging.getLogger(__name__)


def count_overlap(train: Iterable[Sentence], scored: Iterable[Sentence]) -> int:
    """Return how many of the `scored` sentences are in `train`, whatever their tags, letter case and tokenization."""
    trained_on = {text_key(sentence.tokens) for sentence in train}
    return sum(text_key(sentence.tokens) in trained_on for sentence in scored)


def check_overlap(overlap: int, total: int, role: str, *, may_refuse: bool = True) -> None:
    """Warn of scored sentences that were trained on, and refuse a majority, since a few repeats are usual among tweets.

    A majority means that the wrong file was given.
    """
    message = f"{overlap:,} of the {total:,} {role} sentences are also in the training data"
    if may_refuse and 2 * overlap > total:
        raise InputError(f"{message}, so a score on them would mislead. Take them out of it, or use --folds.")
    if overlap:
        logger.warning("%s.", message)


def sketch_of(sentences: Iterable[Sentence]) -> str:
    """Return a Bloom filter of the texts with one hash function, as base64.

    A quarter of its bits are set, so a quarter of all guesses pass, and it confirms none. Yet it shows when most of
    a corpus was trained on.
    """
    numbers = _text_numbers(sentences)
    bits = np.zeros(8 * math.ceil(_BITS_FOR_A_TEXT * len(numbers) / 8), bool)
    bits[numbers % len(bits)] = True
    return base64.b64encode(np.packbits(bits).tobytes()).decode()


def is_mostly_in(sketch: str, sentences: Iterable[Sentence]) -> bool:
    """Whether most of the texts went into the sketch. Chance gives True less than once in a million times."""
    bits, numbers = np.unpackbits(np.frombuffer(base64.b64decode(sketch), np.uint8)), _text_numbers(sentences)
    passed, by_chance = float(bits[numbers % len(bits)].mean()), float(bits.mean())
    if passed <= (1 + by_chance) / 2:
        return False
    # Chernoff's bound on the chance that so many of them pass, if none went in.
    pairs = (passed, by_chance), (1 - passed, 1 - by_chance)
    return len(numbers) * sum(p * math.log(p / q) for p, q in pairs if p) > math.log(1e6)


def _text_numbers(sentences: Iterable[Sentence]) -> np.ndarray:
    keys = {text_key(sentence.tokens) for sentence in sentences}
    return np.array([zlib.crc32(key.encode(errors="replace")) for key in keys], np.int64)
