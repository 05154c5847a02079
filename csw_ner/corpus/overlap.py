"""Scored sentences that were also trained on."""

import logging
from collections.abc import Iterable

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.text.identity import text_key

logger = logging.getLogger(__name__)


def count_overlap(train: Iterable[Sentence], scored: Iterable[Sentence]) -> int:
    """How many of the `scored` sentences are in `train`, whatever their tags, letter case and tokenization."""
    trained_on = {text_key(sentence.tokens) for sentence in train}
    return sum(text_key(sentence.tokens) in trained_on for sentence in scored)


def check_overlap(overlap: int, total: int, role: str, *, may_refuse: bool = True) -> None:
    """A few repeats are usual among tweets. A majority means that the wrong file was given."""
    message = f"{overlap:,} of the {total:,} {role} sentences are also in the training data"
    if may_refuse and 2 * overlap > total:
        raise InputError(f"{message}, so a score on them would mislead. Take them out of it, or use --folds.")
    if overlap:
        logger.warning("%s.", message)
