"""A dev set of today's Spanglish: 300 support chats, reviews, posts and queries, model-written and model-labelled.

Nothing is trained on it. Companies and services are ORG. Goods, devices and software are PROD, and games are TITLE.
"""

import re
from pathlib import Path

import csw_ner

MENTION = re.compile(r"\[(.+?)\|([A-Z]+)\]")


def todays_texts() -> list[csw_ner.Sentence]:
    return list(map(_sentence, Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()))


def _sentence(line: str) -> csw_ner.Sentence:
    """The text is tokenized without its markup, as a user's would be."""
    before, *marked = MENTION.split(line)
    text, tags_by_character = before, ["O"] * len(before)
    for name, kind, after in zip(marked[::3], marked[1::3], marked[2::3]):
        text += name + after
        tags_by_character += [f"B-{kind}", *[f"I-{kind}"] * (len(name) - 1), *["O"] * len(after)]
    tokens = csw_ner.tokenize(text)
    return csw_ner.Sentence([token.text for token in tokens], [tags_by_character[token.start] for token in tokens])
