"""A dev set of today's Spanglish: 300 support chats, reviews, posts and queries, model-written and model-labelled.

Nothing is trained on it. Companies and services are ORG. Goods, devices and software are PROD, and games are TITLE.
"""

from pathlib import Path

import csw_ner
from experiments.spanglish.markup import marked_sentences


def todays_texts() -> list[csw_ner.Sentence]:
    path = Path(__file__).with_suffix(".txt")
    return marked_sentences(path.read_text("utf-8").splitlines(), path.name)
