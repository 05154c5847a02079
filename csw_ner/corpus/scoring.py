"""Entity precision, recall and F1: overall, by type, by kind of entity and by kind of mistake."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from csw_ner.corpus.alignment import check_aligned
from csw_ner.corpus.languages import UNKNOWN, language_source, script_of, word_languages
from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, is_open
from csw_ner.errors import InputError

logger = logging.getLogger(__name__)

Located = tuple[int, Span]
"""An entity, with the number of its sentence."""


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.gold) if self.correct else 0.0

    def to_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


@dataclass(frozen=True)
class Scores:
    """Entity scores, from 0 to 1.

    Attributes:
        precision: Micro-averaged.
        recall: Micro-averaged.
        f1: Micro-averaged.
        macro_f1: The mean of the types' F1.
        surface_f1: WNUT's measure, in which each distinct pair of words and type counts once.
        types: Each type's counts, with its `precision`, `recall` and `f1`.
        strict: Whether a stray `I-` opened no entity.

    Example:
        tagger.evaluate("dev.conll").types["PER"].recall
    """

    precision: float
    recall: float
    f1: float
    macro_f1: float
    surface_f1: float
    types: dict[str, Counts]
    strict: bool

    @property
    def mode(self) -> str:
        return "strict" if self.strict else "conlleval"

    def to_dict(self) -> dict[str, Any]:
        overall = {name: getattr(self, name) for name in ("precision", "recall", "f1", "macro_f1", "surface_f1")}
        types = {name: counts.to_dict() for name, counts in self.types.items()}
        return {**overall, "types": types, "mode": self.mode}


def score(gold: Sequence[Sentence], predicted: Sequence[Sentence], *, strict: bool = False) -> Scores:
    """Score predictions by entity. What a partly labelled gold sentence leaves open is not counted.

    Args:
        gold: Labelled sentences.
        predicted: The same sentences, with a system's tags.
        strict: A stray `I-` opens no entity. By default it opens one, as in conlleval.

    Returns:
        Precision, recall and F1, overall and by type.

    Example:
        csw_ner.score(gold, tagger.predict(gold)).f1
    """
    wanted, found = entity_sets(gold, predicted, strict=strict)
    if strict and (stray := sum(len(s.spans()) - len(s.spans(strict=True)) for s in gold)):
        logger.warning("Strict mode leaves out %d gold entities that start with I-.", stray)
    groups = (wanted & found, found, wanted)
    by_type = [Counter(span.label for _, span in group) for group in groups]
    types = {name: Counts(*(counter[name] for counter in by_type)) for name in sorted(by_type[1] | by_type[2])}
    overall = Counts(*map(len, groups))

    def surface_forms(entities: Collection[Located]) -> int:
        return len({(gold[number].mention(span), span.label) for number, span in entities})

    return Scores(
        precision=overall.precision,
        recall=overall.recall,
        f1=overall.f1,
        macro_f1=sum(counts.f1 for counts in types.values()) / max(len(types), 1),
        surface_f1=Counts(*map(surface_forms, groups)).f1,
        types=types,
        strict=strict,
    )


def entity_sets(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], *, strict: bool
) -> tuple[set[Located], set[Located]]:
    for name, sentences in (("gold data", gold), ("predictions", predicted)):
        if not sentences or any(sentence.tags is None for sentence in sentences):
            raise InputError(f"There are no entity tags in the {name}.")
    check_aligned(gold, predicted)
    both = spelled_like([*gold, *predicted])
    gold, predicted = both[: len(gold)], both[len(gold) :]
    wanted: set[Located] = set()
    found: set[Located] = set()
    for number, (truth, prediction) in enumerate(zip(gold, predicted)):
        known, claimed = truth.spans(strict=strict), prediction.spans(strict=strict)
        # What a partly labelled sentence leaves open is neither right nor wrong.
        if truth.labelled_types is not None:
            claimed = [span for span in claimed if span.label in truth.labelled_types]
        for unsure in [span for span in known if is_open(span.label)]:
            known.remove(unsure)
            claimed = [span for span in claimed if span.end <= unsure.start or span.start >= unsure.end]
        wanted.update((number, span) for span in known)
        found.update((number, span) for span in claimed)
    return wanted, found


Groups = dict[str, dict[str, Counts]]
"""For each way to sort entities, the counts of each group."""


def score_groups(gold: Sequence[Sentence], predicted: Sequence[Sentence], *, strict: bool = False) -> Groups:
    """Count the entities of each group.

    Each is sorted by its own words and sentence, so the groups sum to the whole.
    """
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
    left_out = ("sentence", "place") if language_source(gold) == UNKNOWN else ()
    return {
        way: {group: Counts(*(tally[group] for tally in own)) for group in sorted(own[0])}
        for way, own in tallies.items()
        if way not in left_out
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


Kind = Literal["correct", "type", "boundary", "type and boundary", "missed", "spurious"]


class Pair(NamedTuple):
    """A gold entity and the prediction that answers it. Either may be missing."""

    gold: Span | None
    predicted: Span | None
    overlaps: "Pair | None" = None
    """For a lone entity that overlaps one which is paired already: those two."""

    @property
    def kind(self) -> Kind:
        if self.overlaps is not None:
            return self.overlaps.kind
        if self.gold is None or self.predicted is None:
            return "spurious" if self.gold is None else "missed"
        if self.gold[:2] == self.predicted[:2]:
            return "correct" if self.gold.label == self.predicted.label else "type"
        return "boundary" if self.gold.label == self.predicted.label else "type and boundary"


def pair_entities(gold: Sequence[Span], predicted: Sequence[Span]) -> Iterator[Pair]:
    """Put each entity in exactly one pair. Those that share the most words pair first, then those of one type."""
    owner = {word: span for span in predicted for word in range(span.start, span.end)}
    candidates = {(a, owner[word]) for a in gold for word in range(a.start, a.end) if word in owner}
    free_gold, free_predicted = set(gold), set(predicted)
    for a, b in sorted(candidates, key=lambda pair: (-_overlap(*pair), pair[0].label != pair[1].label, pair)):
        if a in free_gold and b in free_predicted:
            free_gold.remove(a)
            free_predicted.remove(b)
            yield Pair(a, b)
    of_gold, of_predicted = ({pair[side]: Pair(*pair) for pair in sorted(candidates)} for side in (0, 1))
    yield from (Pair(span, None, of_gold.get(span)) for span in sorted(free_gold))
    yield from (Pair(None, span, of_predicted.get(span)) for span in sorted(free_predicted))


def split_counts(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    is_known: Callable[[Sequence[str]], object],
    *,
    strict: bool = False,
) -> tuple[Counts, Counts]:
    """Return counts over the mentions, gold or predicted, whose words are known, and over the rest."""
    wanted, found = entity_sets(gold, predicted, strict=strict)
    known = {(number, span) for number, span in wanted | found if is_known(gold[number].mention(span))}
    first, second = (
        Counts(len(wanted & found & part), len(found & part), len(wanted & part))
        for part in (known, (wanted | found) - known)
    )
    return first, second


def _overlap(first: Span, second: Span) -> int:
    return min(first.end, second.end) - max(first.start, second.start)
