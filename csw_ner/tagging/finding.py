"""From sentences to entities: those of the networks, and those of lists that are laid over them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE, Span, tags_from_spans
from csw_ner.crf.decoding import path_spans, viterbi
from csw_ner.gazetteer.bits import match_bits
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.saving.model import Model
from csw_ner.tagging.explanation import gate_weights, match_names
from csw_ner.tagging.results import Entity, TaggedText, WordExplanation
from csw_ner.tagging.texts import SplitText


class Found(NamedTuple):
    """An entity, by its place among the words of all the sentences in turn."""

    start: int
    end: int
    label: str
    score: float


Evidence = tuple[list[str], float | None]
"""A word's matches, and its gate."""


def find(
    model: Model | None, overlay: Gazetteer, sentences: Sequence[Sentence], explain: bool = False
) -> tuple[list[Found], list[Evidence]]:
    """The entities in order and, with `explain`, the matches and the gate at each word."""
    words = sum(map(len, sentences))
    found: list[Found] = []
    evidence: list[Evidence] = [([], None) for _ in range(words if explain else 0)]
    if model is not None and words:
        found, evidence = _by_networks(model, sentences, explain)
    if not len(overlay):
        return found, evidence
    if explain:
        names = Labels(overlay.types).names
        bits = match_bits((overlay.matches(s.tokens) for s in sentences), list(map(len, sentences)), overlay.types)
        evidence = [
            (sorted({*matches, *(names[1 + bit] for bit in np.flatnonzero(row[1:]))}), gate)
            for (matches, gate), row in zip(evidence, bits)
        ]
    return _laid_over(found, overlay, sentences), evidence


def tags_of(found: Iterable[Found], words: int) -> tuple[str, ...]:
    return tags_from_spans((Span(start, end, label) for start, end, label, _ in found), words)


def by_text(
    texts: Iterable[SplitText], found: Sequence[Found], evidence: Sequence[Evidence] | None, lists: Gazetteer
) -> Iterator[TaggedText]:
    """Each text with its own share of what was found in them all. `lists` give the ids."""
    waiting, first = list(reversed(found)), 0
    for text in texts:
        tokens, own = text.tokens, []
        while waiting and waiting[-1].start < first + len(tokens):
            start, end, label, score = waiting.pop()
            own.append(Found(start - first, end - first, label, score))
        starts, entities = text.starts() if own else [], []
        for start, end, label, score in own:
            left, right = starts[start], starts[end - 1] + len(tokens[end - 1])
            entities.append(
                Entity(left, right, text.text[left:right], label, score, lists.id_of(tokens[start:end], label))
            )
        words = None
        if evidence is not None:
            words = [WordExplanation(word, *seen) for word, seen in zip(tokens, evidence[first : first + len(tokens)])]
        yield TaggedText(text.text, entities, tokens, tags_of(own, len(tokens)), words)
        first += len(tokens)


def _by_networks(model: Model, sentences: Sequence[Sentence], explain: bool) -> tuple[list[Found], list[Evidence]]:
    inputs, decoder, names = model.prepare(sentences), model.decoder, model.labels.names
    wanted = [decoder.stage, "gate"] if explain else [decoder.stage]
    stages = [member.word_stages(inputs, wanted) for member in model.members]
    emissions = decoder.emissions(stages, inputs.lengths)
    spans = path_spans(viterbi(emissions, inputs.lengths, decoder.chain.constrained()))
    scores = decoder.probabilities(emissions, inputs.lengths, spans).tolist()
    found = [Found(span.start, span.end, names[span.begin][2:], score) for span, score in zip(spans, scores)]
    return found, list(zip(match_names(model.members, inputs), gate_weights(stages, len(emissions)))) if explain else []


def _laid_over(found: Sequence[Found], overlay: Gazetteer, sentences: Sequence[Sentence]) -> list[Found]:
    """A listed name replaces whatever it overlaps. Of several types, it takes the networks' or else the first."""
    guessed = {(entity.start, entity.end): entity.label for entity in found}
    listed = []
    for first, sentence in zip(accumulate(map(len, sentences), initial=0), sentences):
        for match in overlay.longest_matches(sentence.tokens):
            place, types = (first + match.start, first + match.end), [name for name in match.types if name != OUTSIDE]
            listed.append(Found(*place, guessed[place] if guessed.get(place) in types else types[0], 1.0))
    taken = {word for entity in listed for word in range(entity.start, entity.end)}
    return sorted([*listed, *(entity for entity in found if taken.isdisjoint(range(entity.start, entity.end)))])
