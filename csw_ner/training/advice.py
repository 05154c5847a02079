"""Which recipe suits a corpus."""

from collections.abc import Sequence
from typing import NamedTuple

from csw_ner.corpus.labels import is_partly_labelled
from csw_ner.corpus.sentence import Sentence
from csw_ner.model.sources import BUNDLED
from csw_ner.resources.vectors.table import open_table

# On eng-spa, fine-tuning spanglish on 1,000 tweets is as good as training from nothing on 5,000.
_FEW_SENTENCES = 5_000
_LEAST_SHARE_OF_KNOWN_WORDS = 0.85
_SENTENCES_TO_SAMPLE = 500


class Advice(NamedTuple):
    recipe: str
    reason: str


def advise(sentences: Sequence[Sentence]) -> Advice | None:
    """Return what to train on a corpus, if it has anything to learn."""
    if not any(sentence.spans() for sentence in sentences):
        return Advice("crf", "The corpus teaches only languages.") if sentences[0].languages else None
    if len(sentences) < _FEW_SENTENCES and _is_english_or_spanish(sentences):
        return Advice("spanglish", "It knows English and Spanish already, so fine-tuning it needs few labels.")
    if any(map(is_partly_labelled, sentences)):
        return Advice("small", "It can learn from partly labelled data. So can xlmr, which is slower and better.")
    return Advice("light", "It trains in minutes with no download. For the highest F1, train multilingual.")


def _is_english_or_spanish(sentences: Sequence[Sentence]) -> bool:
    table = open_table(BUNDLED / "spanglish/vectors")
    sample = sentences[:: len(sentences) // _SENTENCES_TO_SAMPLE + 1]
    # Short words are spelled alike in many languages.
    words = [word for sentence in sample for word in sentence.tokens if word.isalpha() and len(word) > 3]
    return sum(table.find(word) is not None for word in words) > _LEAST_SHARE_OF_KNOWN_WORDS * len(words)
