"""Dividing a corpus, and finding scored sentences that were also trained on."""

import base64
import logging
import math
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from csw_ner.corpus.folding import text_key
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.errors import InputError

logger = logging.getLogger(__name__)

Split = tuple[Sequence[Sentence], Sequence[Sentence]]
"""The sentences to train on, and those to score."""


_BITS_FOR_A_TEXT = 3.5


def split_corpus(corpus: Corpus, *, dev: float = 0.1, test: float = 0.1, seed: int = 0) -> dict[str, list[Sentence]]:
    """Divide a corpus at random, keeping copies of a text together and giving every part its share of each type.

    Args:
        corpus: A file, or a list of files and sentences.
        dev: The share of the sentences for dev.
        test: The share for test.
        seed: Another gives another split.

    Returns:
        The sentences of `train`, `dev` and `test`, in the corpus's order. A part whose share is 0 is left out.

    Example:
        csw_ner.write_corpus("dev.conll", csw_ner.split_corpus("all.conll")["dev"], "conll")
    """
    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise InputError(
            "--dev and --test are shares of the corpus, such as 0.1. They must sum to above 0 and below 1."
        )
    shares = {part: share for part, share in (("train", 1 - dev - test), ("dev", dev), ("test", test)) if share}
    sentences = as_sentences(corpus)
    copies = defaultdict(list)
    for number, sentence in enumerate(sentences):
        copies[text_key(sentence.tokens)].append(number)
    if len(copies) < len(shares):
        raise InputError(f"{len(copies)} different sentences cannot fill {len(shares)} parts.")
    groups = list(copies.values())
    random.Random(seed).shuffle(groups)
    types = [{span.label for number in group for span in sentences[number].spans()} for group in groups]
    chosen = _assign(list(map(len, groups)), types, shares)
    part_of = {number: part for group, part in zip(groups, chosen) for number in group}
    parts = {part: [s for number, s in enumerate(sentences) if part_of[number] == part] for part in shares}
    for part, own in parts.items():
        if lacking := sorted(set().union(*types) - set(count_entities(own))):
            logger.warning("The %s part has no %s, since too few different texts have any.", part, " or ".join(lacking))
    return parts


def _assign(sizes: Sequence[int], types: Sequence[set[str]], shares: Mapping[str, float]) -> list[str]:
    """Return a part for each group of copies, taking those with the rarest types first.

    A group goes to a part that lacks one of its types, or else to the one that is furthest below its share.
    """
    frequency = Counter(name for own in types for name in own)
    # None stands for any sentence, so that no part stays empty.
    ranked = [[*sorted(own, key=lambda name: (frequency[name], name)), None] for own in types]
    order = sorted(range(len(sizes)), key=lambda n: (frequency.get(ranked[n][0] or "", math.inf), ranked[n][0] or ""))
    filled, chosen = dict.fromkeys(shares, 0), [""] * len(sizes)
    having: dict[str, set[str | None]] = {part: set() for part in shares}
    for group in order:
        lacking = (part for name in ranked[group] for part in shares if name not in having[part])
        part = next(lacking, None) or min(shares, key=lambda part: (filled[part] + sizes[group] / 2) / shares[part])
        chosen[group] = part
        filled[part] += sizes[group]
        having[part].update(ranked[group])
    return chosen


def split_folds(sentences: Sequence[Sentence], folds: int) -> list[Split]:
    """Split the sentences for cross-validation. Copies of a text share a fold, and every call gives the same folds."""
    numbers = fold_numbers(sentences, folds)
    if (filled := len(set(numbers))) < folds:
        raise InputError(f"{filled} different sentences cannot fill {folds} folds.")
    return [
        (list(compress(sentences, numbers != fold)), list(compress(sentences, numbers == fold)))
        for fold in range(folds)
    ]


def fold_numbers(sentences: Sequence[Sentence], folds: int) -> np.ndarray:
    texts = list(dict.fromkeys(sentence.tokens for sentence in sentences))
    fold_of = dict(zip(texts, np.random.default_rng(0).permutation(len(texts)) % folds))
    return np.array([fold_of[sentence.tokens] for sentence in sentences])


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
