"""Scores for the language of each word, as LinCE and GUA-SPA compute them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csw_ner.corpus.alignment import check_aligned
from csw_ner.corpus.scoring import Counts
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError


@dataclass(frozen=True)
class LanguageScores:
    """Scores by word, from 0 to 1.

    Attributes:
        accuracy: The share of the words whose id is right.
        weighted_f1: The mean of the ids' F1, each weighted by its number of gold words.
        ids: Each id's counts, with its `precision`, `recall` and `f1`.

    Example:
        csw_ner.score_languages(gold, tagger.predict(gold, languages=True)).ids["es"].recall
    """

    accuracy: float
    weighted_f1: float
    ids: dict[str, Counts]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner score --languages --json` prints."""
        return {**vars(self), "ids": {name: counts.to_dict() for name, counts in self.ids.items()}}


def score_languages(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> LanguageScores:
    """Score predicted language ids, word by word.

    Args:
        gold: Sentences with language ids.
        predicted: The same sentences, with a system's ids.

    Returns:
        The accuracy, the weighted F1, and the scores of each id.

    Example:
        csw_ner.score_languages(gold, tagger.predict(gold, languages=True)).weighted_f1
    """
    wanted, found = _ids_of(gold, "gold data"), _ids_of(predicted, "predictions")
    check_aligned(gold, predicted)
    tallies = Counter(a for a, b in zip(wanted, found) if a == b), Counter(found), Counter(wanted)
    ids = {name: Counts(*(tally[name] for tally in tallies)) for name in sorted({*wanted, *found})}
    weighted_f1 = sum(counts.f1 * counts.gold for counts in ids.values()) / len(wanted)
    return LanguageScores(tallies[0].total() / len(wanted), weighted_f1, ids)


def _ids_of(sentences: Sequence[Sentence], role: str) -> list[str]:
    ids = [name for sentence in sentences for name in sentence.languages or ()]
    if not ids or len(ids) < sum(map(len, sentences)):
        raise InputError(f"There are no language ids in the {role}. If a column has them, name it `lang` in --columns.")
    return ids
