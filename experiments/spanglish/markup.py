"""Texts whose entities are marked in line, as in `vamos a [Madrid|LOC]`."""

import re
from collections.abc import Iterable

import csw_ner
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.layouts.spans import CharacterSpan, tag_text
from csw_ner.files.tables import Remarks

MENTION = re.compile(r"\[(.+?)\|([A-Z|]+)\]")


def marked_sentences(lines: Iterable[str], source: str) -> list[csw_ner.Sentence]:
    """Each text is tokenized without its markup, as a user's would be."""
    remarks = Remarks(source)
    sentences = [
        csw_ner.Sentence(*tag_text(*_text_and_spans(line), None, ReadOptions(), number, remarks))
        for number, line in enumerate(lines, 1)
    ]
    remarks.report()
    return sentences


def _text_and_spans(line: str) -> tuple[str, list[CharacterSpan]]:
    text, *marked = MENTION.split(line)
    spans = []
    for name, kind, after in zip(marked[::3], marked[1::3], marked[2::3]):
        spans.append(CharacterSpan(len(text), len(text) + len(name), kind, name))
        text += name + after
    return text, spans
