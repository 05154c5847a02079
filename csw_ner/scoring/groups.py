"""Scores apart for the kinds of entity that code-switched text makes hard."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from csw_ner.corpus.languages import script_of, word_languages
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span
from csw_ner.scoring.metrics import Counts, entity_sets

Groups = dict[str, dict[str, Counts]]
"""For each way to sort entities, the counts of each group."""


def score_groups(gold: Sequence[Sentence], predicted: Sequence[Sentence], *, strict: bool = False) -> Groups:
    """An entity, gold or predicted, is sorted by its own words and their sentence, so the groups sum to the whole."""
    wanted, found = entity_sets(gold, predicted, strict=strict)
    languages = cache(lambda number: word_languages(gold[number]))
    tallies: dict[str, list[Counter[str]]] = defaultdict(lambda: [Counter(), Counter(), Counter()])
    for number, span in wanted | found:
        is_in = (
            (number, span) in wanted and (number, span) in found,
            (number, span) in found,
            (number, span) in wanted,
        )
        for way, group in _groups_of(gold[number].mention(span), span, languages(number)).items():
            for tally, counts in zip(tallies[way], is_in):
                tally[group] += counts
    return {
        way: {group: Counts(*(tally[group] for tally in own)) for group in sorted(own[0])}
        for way, own in tallies.items()
    }


def _groups_of(words: Sequence[str], span: Span, languages: Sequence[str | None]) -> dict[str, str]:
    before = next(filter(None, reversed(languages[: span.start])), None)
    after = next(filter(None, languages[span.end :]), None)
    around = {before, *languages[span.start : span.end], after} - {None}
    return {
        "sentence": "mixed" if len(set(languages) - {None}) > 1 else "one language",
        "place": "at a switch" if len(around) > 1 else "elsewhere",
        "script": next(filter(None, map(script_of, words)), "no letters"),
        "token": _token_kind(words[0]),
    }


def _token_kind(word: str) -> str:
    if word.startswith(("#", "@")):
        return "hashtag" if word[0] == "#" else "handle"
    return "capitalised" if word[:1].isupper() else "lower case" if word[:1].islower() else "uncased"
