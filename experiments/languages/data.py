"""The parts of language_ids.conll, and accuracy on its English and Spanish words."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import csw_ner
from csw_ner.corpus.folding import text_key
from csw_ner.corpus.languages import rename_ids
from experiments.common import Sentences

LANGUAGES = ("en", "es")


def parts(data: Path) -> dict[str, Sentences]:
    """Return a tenth of the tweets to choose settings on, a fifth to score, and the rest. Copies share a part."""
    tweets = rename_ids(csw_ner.read_corpus(data / "eng-spa/language_ids.conll"), {"lang1": "en", "lang2": "es"})
    names = ["chosen on", "scored", "scored", *["rest"] * 7]
    part_of = [names[zlib.crc32(text_key(tweet.tokens).encode()) % 10] for tweet in tweets]
    return {name: [tweet for tweet, own in zip(tweets, part_of) if own == name] for name in names}


def accuracies(gold: Sentences, predicted: Sequence[Sequence[str]]) -> list[float]:
    """Return the accuracy on all English and Spanish words, and on those in their tweet's minority language."""
    every, minority = [], []
    for tweet, found in zip(gold, predicted, strict=True):
        counts = Counter(tweet.languages)
        for wanted, own in zip(tweet.languages, found, strict=True):
            if wanted in LANGUAGES:
                every.append(wanted == own)
                minority += [wanted == own] * (2 * counts[wanted] < counts["en"] + counts["es"])
    return [sum(hits) / len(hits) for hits in (every, minority)]
