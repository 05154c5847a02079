"""New training sentences from old ones."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans

Mention = tuple[str, ...]


def swap_mentions(
    sentences: Sequence[Sentence], donors: Sequence[Sentence], share: float, rng: np.random.Generator
) -> list[Sentence]:
    """Put other names into labelled sentences, as from corpora in other languages.

    Args:
        sentences: Labelled sentences.
        donors: Those to take names from. A mention is replaced by one of its own type.
        share: Of the mentions to replace, from 0 to 1.
        rng: It decides which, and by what.

    Returns:
        A copy of each sentence.

    Example:
        mixed = csw_ner.swap_mentions(english, russian, 0.8, numpy.random.default_rng(0))
    """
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
    origins: list[int] = []
    spans, copied = [], 0
    for span in sentence.spans():
        name = other(sentence.mention(span), span.label)
        tokens += sentence.tokens[copied : span.start]
        spans.append(Span(len(tokens), len(tokens) + len(name), span.label))
        tokens += name
        origins += [*range(copied, span.start), *[span.start] * len(name)]
        copied = span.end
    tokens += sentence.tokens[copied:]
    origins += range(copied, len(sentence))
    if tuple(tokens) == sentence.tokens:
        return sentence
    probabilities = None if sentence.probabilities is None else _as_entities(sentence.probabilities[origins], spans)
    tags = tags_from_spans(spans, len(tokens))
    return Sentence(tokens, tags, labelled_types=sentence.labelled_types, probabilities=probabilities)


def _as_entities(probabilities: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """Each word of a mention has the row of the old one's first word. After the first, its `B-` becomes `I-`."""
    for start, end, _ in spans:
        later = probabilities[start + 1 : end]
        later[:, 2::2] += later[:, 1::2]
        later[:, 1::2] = 0
    return probabilities


def thin_out(
    sentences: Sequence[Sentence], share: float, rng: np.random.Generator, hard: Container[Sequence[str]] = ()
) -> list[Sentence]:
    """Every sentence that has an entity or whose tokens are `hard`, and a `share` of the others."""
    draws = rng.random(len(sentences))
    return [s for s, draw in zip(sentences, draws) if draw < share or s.spans() or s.tokens in hard]


def lower_some(sentences: Sequence[Sentence], share: float, rng: np.random.Generator) -> list[Sentence]:
    """The sentences, with a `share` of them in lower case."""
    return [
        replace(sentence, tokens=[token.lower() for token in sentence.tokens]) if draw < share else sentence
        for sentence, draw in zip(sentences, rng.random(len(sentences)))
    ]
