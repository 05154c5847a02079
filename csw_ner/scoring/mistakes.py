"""What kind each of a system's mistakes is."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span
from csw_ner.scoring.metrics import Counts, entity_sets

Kind = Literal["correct", "type", "boundary", "type and boundary", "missed", "spurious"]


class Pair(NamedTuple):
    """A gold entity and the prediction that answers it. Either may be missing."""

    gold: Span | None
    predicted: Span | None

    @property
    def kind(self) -> Kind:
        if self.gold is None or self.predicted is None:
            return "spurious" if self.gold is None else "missed"
        if self.gold[:2] == self.predicted[:2]:
            return "correct" if self.gold.label == self.predicted.label else "type"
        return "boundary" if self.gold.label == self.predicted.label else "type and boundary"


def pair_entities(gold: Sequence[Span], predicted: Sequence[Span]) -> Iterator[Pair]:
    """Each entity is in exactly one pair. Those that share the most words pair first, then those of one type."""
    owner = {word: span for span in predicted for word in range(span.start, span.end)}
    candidates = {(a, owner[word]) for a in gold for word in range(a.start, a.end) if word in owner}
    free_gold, free_predicted = set(gold), set(predicted)
    for a, b in sorted(candidates, key=lambda pair: (-_overlap(*pair), pair[0].label != pair[1].label, pair)):
        if a in free_gold and b in free_predicted:
            free_gold.remove(a)
            free_predicted.remove(b)
            yield Pair(a, b)
    yield from (Pair(span, None) for span in sorted(free_gold))
    yield from (Pair(None, span) for span in sorted(free_predicted))


def split_counts(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    is_known: Callable[[Sequence[str]], object],
    *,
    strict: bool = False,
) -> tuple[Counts, Counts]:
    """Counts over the mentions, gold or predicted, whose words are known, and over the rest."""
    wanted, found = entity_sets(gold, predicted, strict=strict)
    known = {(number, span) for number, span in wanted | found if is_known(gold[number].mention(span))}
    first, second = (
        Counts(len(wanted & found & part), len(found & part), len(wanted & part))
        for part in (known, (wanted | found) - known)
    )
    return first, second


def _overlap(first: Span, second: Span) -> int:
    return min(first.end, second.end) - max(first.start, second.start)
