"""Tagged text as columns, as a web page, and in colour."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from markupsafe import Markup
from rich.text import Text

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.writing import format_sentence
from csw_ner.model.results import Entity, TaggedText, Word
from csw_ner.reports.pages import TEMPLATES, LanguagePalette, Palette, marker
from csw_ner.reports.terminal import printable

_WORD = Markup('<span data-language="{0}" title="{0}" style="text-decoration-color: {1}">{2}</span>')


def as_conll(result: TaggedText) -> str:
    """Return a line with each token and its tag. Any language, matches and gate stand between them."""
    if result.words is None:
        return format_sentence(Sentence(result.tokens, result.tags))
    rows = ((word.text, *_columns_of(word), tag) for word, tag in zip(result.words, result.tags))
    return "".join("\t".join(row) + "\n" for row in rows) + "\n"


def _columns_of(word: Word) -> Iterator[str]:
    if word.language is not None:
        yield word.language
    if word.matches is not None:
        yield ",".join(word.matches) or "_"
        yield "_" if word.gate is None else f"{word.gate:.2f}"


class TaggedRow(NamedTuple):
    """A tagged text, with what traces it to its file."""

    place: str
    result: TaggedText
    fields: dict[str, Any]
    error: str | None = None


def as_html(rows: Iterable[TaggedRow]) -> Iterator[str]:
    colour = LanguagePalette()

    def pieces(result: TaggedText) -> Iterator[tuple[Markup, Entity | None]]:
        """Yield the text between and in the entities, with each word underlined in its language's colour."""
        waiting, position = [word for word in reversed(result.words or ()) if word.language], 0
        for text, entity in _pieces(result):
            parts, end = [], position + len(text)
            while waiting and (word := waiting[-1]).start is not None and word.start < end:
                parts += [
                    result.text[position : word.start],
                    _WORD.format(word.language, colour(word.language or ""), word.text),
                ]
                position = word.start + len(waiting.pop().text)
            yield Markup().join([*parts, result.text[position:end]]), entity
            position = end

    return TEMPLATES.get_template("tagged.html").generate(rows=rows, pieces=pieces, mark=marker(), colour=colour)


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
