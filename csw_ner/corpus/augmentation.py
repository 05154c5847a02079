"""New training sentences from old ones."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans

Mention = tuple[str, ...]


def swap_mentions(
    sentences: Sequence[Sentence], donors: Sequence[Sentence], share: float, rng: np.random.Generator
) -> list[Sentence]:
    """Copies in which a `share` of the mentions are replaced by mentions of the same type from `donors`."""
    names = defaultdict(list)
    for donor in donors:
        for span in donor.spans():
            names[span.label].append(donor.mention(span))

    def other(mention: Mention, label: str) -> Mention:
        choices = names[label]
        return choices[rng.integers(len(choices))] if choices and rng.random() < share else mention

    return [replace_mentions(sentence, other) for sentence in sentences]


def replace_mentions(sentence: Sentence, other: Callable[[Mention, str], Mention]) -> Sentence:
    """The sentence with `other(mention, its type)` in place of each mention."""
    tokens: list[str] = []
    spans, copied = [], 0
    for span in sentence.spans():
        name = other(sentence.mention(span), span.label)
        tokens += sentence.tokens[copied : span.start]
        spans.append(Span(len(tokens), len(tokens) + len(name), span.label))
        tokens += name
        copied = span.end
    tokens += sentence.tokens[copied:]
    return sentence if tuple(tokens) == sentence.tokens else Sentence(tokens, tags_from_spans(spans, len(tokens)))


def thin_out(sentences: Sequence[Sentence], share: float, rng: np.random.Generator) -> list[Sentence]:
    """Every sentence with an entity, and a `share` of the others."""
    return [
        sentence for sentence, draw in zip(sentences, rng.random(len(sentences))) if draw < share or sentence.spans()
    ]


def lower_some(sentences: Sequence[Sentence], share: float, rng: np.random.Generator) -> list[Sentence]:
    """The sentences, with a `share` of them in lower case."""
    return [
        replace(sentence, tokens=[token.lower() for token in sentence.tokens]) if draw < share else sentence
        for sentence, draw in zip(sentences, rng.random(len(sentences)))
    ]
