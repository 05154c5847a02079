"""Tagged text as columns, as a web page, and in colour."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rich.text import Text

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.writing import format_sentence
from csw_ner.model.results import Entity, TaggedText
from csw_ner.reports.pages import TEMPLATES, Palette, marker
from csw_ner.reports.terminal import printable


def as_conll(result: TaggedText) -> str:
    """Return a line with each token and its tag. With explanations, the matches and the gate stand between them."""
    if result.words is None:
        return format_sentence(Sentence(result.tokens, result.tags))
    rows = (
        (word.text, ",".join(word.matches) or "_", "_" if word.gate is None else f"{word.gate:.2f}", tag)
        for word, tag in zip(result.words, result.tags)
    )
    return "".join("\t".join(row) + "\n" for row in rows) + "\n"


class TaggedRow(NamedTuple):
    """A tagged text, with what traces it to its file."""

    place: str
    result: TaggedText
    fields: dict[str, Any]
    error: str | None = None


def as_html(rows: Iterable[TaggedRow]) -> Iterator[str]:
    return TEMPLATES.get_template("tagged.html").generate(rows=rows, pieces=_pieces, mark=marker())


def in_colour(result: TaggedText) -> Text:
    line, colour = Text(), Palette()
    for text, entity in _pieces(result):
        if entity is None:
            line.append(printable(text))
        else:
            line.append(printable(f"[{text} {entity.label}]"), f"black on {colour(entity.label)}")
    return line


def _pieces(result: TaggedText) -> Iterator[tuple[str, Entity | None]]:
    position = 0
    for entity in result.entities:
        yield result.text[position : entity.start], None
        yield entity.text, entity
        position = entity.end
    yield result.text[position:], None
