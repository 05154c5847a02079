"""A dev set of today's Spanglish: 300 support chats, reviews, posts and queries, model-written and model-labelled.

Nothing is trained on it. Companies and services are ORG. Goods, devices and software are PROD, and games are TITLE.
"""

import re
from pathlib import Path

import csw_ner
from csw_ner.corpus.layouts.spans import CharacterSpan, tag_text
from csw_ner.files.remarks import Remarks

MENTION = re.compile(r"\[(.+?)\|([A-Z]+)\]")


def todays_texts() -> list[csw_ner.Sentence]:
    """Each text is tokenized without its markup, as a user's would be."""
    path = Path(__file__).with_suffix(".txt")
    remarks, lines = Remarks(path.name), path.read_text("utf-8").splitlines()
    sentences = [
        csw_ner.Sentence(*tag_text(*_text_and_spans(line), words=None, offsets=None, line=number, remarks=remarks))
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
