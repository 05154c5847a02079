"""New training sentences from old ones."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans


def swap_mentions(
    sentences: Sequence[Sentence], donors: Sequence[Sentence], share: float, rng: np.random.Generator
) -> list[Sentence]:
    """Copies in which a `share` of the mentions are replaced by mentions of the same type from `donors`."""
    names = defaultdict(list)
    for donor in donors:
        for span in donor.spans():
            names[span.label].append(donor.mention(span))

    def swapped(sentence: Sentence) -> Sentence:
        tokens: list[str] = []
        spans, copied = [], 0
        for span in sentence.spans():
            choices = names[span.label]
            name = choices[rng.integers(len(choices))] if choices and rng.random() < share else sentence.mention(span)
            tokens += sentence.tokens[copied : span.start]
            spans.append(Span(len(tokens), len(tokens) + len(name), span.label))
            tokens += name
            copied = span.end
        tokens += sentence.tokens[copied:]
        return Sentence(tokens, tags_from_spans(spans, len(tokens)))

    return [swapped(sentence) for sentence in sentences]
