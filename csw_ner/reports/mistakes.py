"""A system's mistakes as one web page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from csw_ner.corpus.languages import language_source
from csw_ner.corpus.scoring import Kind, entity_sets, pair_entities, score, score_groups, split_counts
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span
from csw_ner.model.results import Dispute
from csw_ner.reports.pages import TEMPLATES, marker

_MOST_TYPES_IN_THE_MATRIX = 30
_HEADINGS = {
    "sentence": "In mixed and in one-language sentences",
    "place": "At a language switch, and elsewhere",
    "script": "By the entity's writing system",
    "token": "By how the entity's first word is written",
}


def mistakes_page(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    *,
    title: str,
    train: Sequence[Sentence] = (),
    disputes: Sequence[Dispute] = (),
    strict: bool = False,
) -> str:
    """Return the report as HTML.

    With `train`, it also scores the mentions that training saw apart from those that it did not.
    """
    scores = score(gold, predicted, strict=strict)
    kinds: Counter[str] = Counter(dict.fromkeys(get_args(Kind), 0))
    confusion: Counter[tuple[str | None, ...]] = Counter()
    rows = []
    spans_of: dict[int, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for side, entities in enumerate(entity_sets(gold, predicted, strict=strict)):
        for place, span in sorted(entities):
            spans_of[place + 1][side].append(span)
    for number, wanted in enumerate(gold, 1):
        sides = spans_of[number]
        pairs = list(pair_entities(*sides))
        counted = [pair for pair in pairs if pair.overlaps is None]  # an entity cut in two is one mistake
        kinds.update(pair.kind for pair in counted)
        confusion.update(tuple(None if span is None else span.label for span in pair[:2]) for pair in counted)
        if wrong := sorted({pair.kind for pair in pairs} - {"correct"}):
            rows.append((number, wrong, [list(marked_pieces(wanted.tokens, spans)) for spans in sides]))
    seen = {_folded(sentence.mention(span)) for sentence in train for span in sentence.spans()}
    familiarity = split_counts(gold, predicted, lambda words: _folded(words) in seen, strict=strict) if train else None
    disputed = [
        (dispute, [list(marked_pieces(side.tokens, side.spans())) for side in (dispute.gold, dispute.predicted)])
        for dispute in disputes
    ]
    return TEMPLATES.get_template("mistakes.html").render(
        title=title,
        mark=marker(),
        headings=_HEADINGS,
        scores=scores,
        kinds=kinds,
        confusion=confusion,
        most=max(confusion.values(), default=1),
        confused=_most_confused(confusion),
        familiarity=familiarity,
        rows=rows,
        groups=score_groups(gold, predicted, strict=strict),
        language_source=language_source(gold),
        disputed=disputed,
    )


def _most_confused(confusion: Counter[tuple[str | None, ...]]) -> list[str]:
    """Return the types that are in the most mistakes, since the matrix needs a cell for each pair."""
    mistakes: Counter[str] = Counter()
    for (wanted, found), count in confusion.items():
        mistakes.update({label: count if wanted != found else 0 for label in (wanted, found) if label})
    return sorted(label for label, _ in mistakes.most_common(_MOST_TYPES_IN_THE_MATRIX))


def _folded(words: Sequence[str]) -> str:
    return " ".join(words).casefold()


def marked_pieces(tokens: Sequence[str], spans: Sequence[Span]) -> Iterator[tuple[str, str | None]]:
    copied = 0
    for start, end, label in spans:
        yield " ".join(tokens[copied:start]), None
        yield " ".join(tokens[start:end]), label
        copied = end
    yield " ".join(tokens[copied:]), None
