"""Putting other names into labelled sentences."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.gazetteer.index import Gazetteer

Mention = tuple[str, ...]

_LISTED_SHARE = 0.5
_LONGEST_NAME = 4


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


def name_swapped_copies(
    sentences: Sequence[Sentence], gazetteer: Gazetteer, copies: int, rng: np.random.Generator
) -> list[Sentence]:
    """Copies of the sentences that have entities, with listed names and other sentences' names in their place.

    Listed names alone would teach a student that every name is in its list.
    """
    originals = [sentence for sentence in sentences if sentence.spans()]

    @cache
    def listed(label: str) -> list[Mention]:
        drawn = gazetteer.draw(label, 2 * copies * len(originals), rng)
        return [name for name in drawn if len(name) <= _LONGEST_NAME and all(map(str.isalnum, name))]

    def other(mention: Mention, label: str) -> Mention:
        if not listed(label) or rng.random() >= _LISTED_SHARE:
            return mention
        # An index keeps no letter case, so the name takes that of the mention.
        text = " ".join(mention)
        case = str.upper if text.isupper() else str.lower if text.islower() else str.capitalize
        return tuple(map(case, listed(label)[rng.integers(len(listed(label)))]))

    return [replace_mentions(copy, other) for copy in swap_mentions(originals * copies, originals, 1.0, rng)]
