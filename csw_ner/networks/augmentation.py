"""Each epoch's version of the training data: fewer negatives, other names, other letter case and noisy matches."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.networks.inputs import Inputs
from csw_ner.resources.gazetteer.index import Gazetteer, Match
from csw_ner.section import Section, Share

# Data that labels every type shows the old ones too, and so needs less rehearsal.
_REHEARSAL_FOR_PARTIAL_LABELS, _REHEARSAL_FOR_FULL_LABELS = 700, 150
_OWN_SENTENCES_BESIDE_REHEARSAL = 175


class AugmentationKeys(Section):
    entity_free_share: Share = 1.0
    swap_mentions: Share = 0.0
    lower_case: Share = 0.0
    upper_case: Share = 0.0
    rehearsal: NonNegativeInt | Literal["auto"] = 0


def augment(train: Inputs, config: AugmentationKeys, rng: np.random.Generator) -> Inputs:
    """Return one epoch's data. That is `train` itself if nothing changes, so that its features are computed once."""
    sentences = train.sentences
    if config.entity_free_share < 1:
        sentences = downsample_negatives(sentences, config.entity_free_share, rng, train.hard)
    rehearsed = _sentences_to_rehearse(train, config)
    if rehearsed:
        # A few examples are repeated, or the rehearsal would drown them.
        sentences = list(sentences) * max(1, round(_OWN_SENTENCES_BESIDE_REHEARSAL / len(sentences)))
    if config.swap_mentions:
        sentences = swap_mentions(sentences, train.sentences, config.swap_mentions, rng)
    for case, share in ((str.lower, config.lower_case), (str.upper, config.upper_case)):
        if share:
            sentences = recase_some(sentences, case, share, rng)
    if rehearsed:
        sentences = [*sentences, *(train.rehearsal[i] for i in rng.integers(len(train.rehearsal), size=rehearsed))]
    return (
        train if sentences is train.sentences else replace(train, sentences=sentences, reused=False, drawn_from=train)
    )


def _sentences_to_rehearse(train: Inputs, config: AugmentationKeys) -> int:
    if not train.rehearsal:
        return 0
    if config.rehearsal != "auto":
        return config.rehearsal
    is_partial = any(sentence.labelled_types for sentence in train.sentences)
    return _REHEARSAL_FOR_PARTIAL_LABELS if is_partial else _REHEARSAL_FOR_FULL_LABELS


def downsample_negatives(
    sentences: Sequence[Sentence], share: float, rng: np.random.Generator, hard: Container[Sequence[str]] = ()
) -> list[Sentence]:
    """Return every sentence that has an entity or whose tokens are `hard`, and a `share` of the others."""
    draws = rng.random(len(sentences))
    return [s for s, draw in zip(sentences, draws) if draw < share or s.spans() or s.tokens in hard]


def recase_some(
    sentences: Sequence[Sentence], case: Callable[[str], str], share: float, rng: np.random.Generator
) -> list[Sentence]:
    """Return the sentences, with a `share` of them in another letter case."""
    return [
        replace(sentence, tokens=list(map(case, sentence.tokens))) if draw < share else sentence
        for sentence, draw in zip(sentences, rng.random(len(sentences)))
    ]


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
    """Return the sentence with `other(mention, its type)` in place of each mention."""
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
    """Fit the probabilities to swapped mentions.

    Each word of a mention has the row of the old one's first word. After the first, its `B-` becomes `I-`.
    """
    for start, end, _ in spans:
        later = probabilities[start + 1 : end]
        later[:, 2::2] += later[:, 1::2]
        later[:, 1::2] = 0
    return probabilities


def name_swapped_copies(
    sentences: Sequence[Sentence], gazetteer: Gazetteer, copies: int, rng: np.random.Generator
) -> list[Sentence]:
    """Return copies of the sentences that have entities, with listed names and other sentences' names in their place.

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


_FALSE_MATCH_LENGTHS = (1, 1, 1, 1, 2, 2, 3)


class MatchNoiseKeys(Section):
    hide_matches: Share = 0.2
    hide_true_matches: Share = 0.0
    add_true_matches: Share = 0.3
    add_false_matches: Share = 0.05


def disturb(
    matches: Sequence[Match], sentence: Sentence, types: Sequence[str], config: MatchNoiseKeys, rng: np.random.Generator
) -> list[Match]:
    """Return a sentence's matches as another list might have had them.

    This comes before the longest are chosen, so a hidden name uncovers the shorter ones inside it, just as a
    name that the list lacks would.
    """
    found = {(start, end): set(names) for start, end, names in matches if rng.random() >= config.hide_matches}
    for start, end, label in sentence.spans():
        draw = rng.random()
        if draw < config.add_true_matches and label in types:
            found.setdefault((start, end), set()).add(label)
        elif draw >= 1 - config.hide_true_matches:
            found.pop((start, end), None)
    for start in np.flatnonzero(rng.random(len(sentence)) < config.add_false_matches).tolist():
        end = min(start + _FALSE_MATCH_LENGTHS[rng.integers(len(_FALSE_MATCH_LENGTHS))], len(sentence))
        found.setdefault((start, end), set()).add(types[int(rng.integers(len(types)))])
    return [Match(start, end, tuple(sorted(names))) for (start, end), names in found.items()]
