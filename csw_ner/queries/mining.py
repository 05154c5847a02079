"""Templates from a query log."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from csw_ner.corpus.tags import spans_from_tags
from csw_ner.progress import progress_bar
from csw_ner.queries.templates import Template
from csw_ner.tagging.results import TaggedText

if TYPE_CHECKING:
    from csw_ner.tagging.tagger import Tagger

_QUERIES_AT_ONCE = 2048


def mine_templates(tagger: "Tagger", queries: Iterable[str], *, language: str = "") -> list[Template]:
    """Tag the queries, put slots in place of their entities, and merge those whose other words are equal.

    Args:
        tagger: Finds the entities.
        queries: A log. A query with no entity gives no template.
        language: That of the queries.

    Returns:
        The templates, from the commonest. A slot lists its commonest type first.

    Example:
        mine_templates(csw_ner.load("spanglish"), ["flights to Lima", "flights to Madrid"], language="en")
    """
    counts: Counter[tuple[str | None, ...]] = Counter()
    types: dict[tuple[str | None, ...], dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    remaining = iter(queries)
    with progress_bar("Tagging", None) as advance:
        while batch := list(islice(remaining, _QUERIES_AT_ONCE)):
            for result in tagger.tag(batch, tokenizer="whitespace"):
                frame, labels = _frame(result)
                if labels:
                    counts[frame] += 1
                    for place, label in labels.items():
                        types[frame][place][label] += 1
            advance(len(batch))

    def template(frame: tuple[str | None, ...], count: int) -> Template:
        slots = {place: tuple(name for name, _ in seen.most_common()) for place, seen in types[frame].items()}
        return Template.of([word or slots[place] for place, word in enumerate(frame)], language, count)

    return [template(frame, count) for frame, count in counts.most_common()]


def _frame(result: TaggedText) -> tuple[tuple[str | None, ...], dict[int, str]]:
    """The query's words in lower case, with None for each entity, and the type at each None."""
    words: list[str | None] = []
    labels, copied = {}, 0
    for start, end, label in spans_from_tags(result.tags):
        words += map(str.lower, result.tokens[copied:start])
        labels[len(words)] = label
        words.append(None)
        copied = end
    return (*words, *map(str.lower, result.tokens[copied:])), labels
