"""From sentences to entities: those of the networks, and those of lists that are laid over them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.crf.decoding import path_spans, viterbi
from csw_ner.gazetteer.bits import match_bits
from csw_ner.gazetteer.index import Gazetteer
from csw_ner.saving.model import Model
from csw_ner.tagging.explanation import gate_weights, match_names
from csw_ner.tagging.overlay import Overlay
from csw_ner.tagging.results import Entity, Found, TaggedText, WordExplanation
from csw_ner.tagging.texts import SplitText

Evidence = tuple[list[str], float | None]
"""A word's matches, and its gate."""


def find(
    model: Model | None, overlay: Overlay, sentences: Sequence[Sentence], explain: bool = False
) -> tuple[list[Found], list[Evidence]]:
    """The entities in order and, with `explain`, the matches and the gate at each word."""
    words = sum(map(len, sentences))
    found: list[Found] = []
    evidence: list[Evidence] = [([], None) for _ in range(words if explain else 0)]
    if model is not None and words:
        found, evidence = _by_networks(model, [sentence for sentence in sentences if len(sentence)], explain)
    if not len(listed := overlay.names):
        return found, evidence
    if explain:
        names = Labels(listed.types).names
        bits = match_bits((listed.matches(s.tokens) for s in sentences), list(map(len, sentences)), listed.types)
        evidence = [
            (sorted({*matches, *(names[1 + bit] for bit in np.flatnonzero(row[1:]))}), gate)
            for (matches, gate), row in zip(evidence, bits)
        ]
    return overlay.laid_over(found, sentences), evidence


def tags_of(found: Iterable[Found], words: int) -> tuple[str, ...]:
    return tags_from_spans((Span(start, end, label) for start, end, label, *_ in found), words)


def by_text(
    texts: Iterable[SplitText], found: Sequence[Found], evidence: Sequence[Evidence] | None, lists: Gazetteer
) -> Iterator[TaggedText]:
    """Each text with its own share of what was found in them all. `lists` give the ids."""
    waiting, first = list(reversed(found)), 0
    for text in texts:
        tokens, own = text.tokens, []
        while waiting and waiting[-1].start < first + len(tokens):
            start, end, label, score, name = waiting.pop()
            own.append(Found(start - first, end - first, label, score, name))
        starts, entities = text.starts() if own else [], []
        for start, end, label, score, name in own:
            left, right = starts[start], starts[end - 1] + len(tokens[end - 1])
            name_id = lists.id_of(name or tokens[start:end], label)
            entities.append(Entity(left, right, text.text[left:right], label, score, name_id))
        words = None
        if evidence is not None:
            words = [WordExplanation(word, *seen) for word, seen in zip(tokens, evidence[first : first + len(tokens)])]
        yield TaggedText(text.text, entities, tokens, tags_of(own, len(tokens)), words)
        first += len(tokens)


def _by_networks(model: Model, sentences: Sequence[Sentence], explain: bool) -> tuple[list[Found], list[Evidence]]:
    """No sentence is empty."""
    inputs, decoder, names = model.prepare(sentences), model.decoder, model.labels.names
    wanted = [decoder.stage, "gate"] if explain else [decoder.stage]
    stages = [member.word_stages(inputs, wanted) for member in model.members]
    emissions = decoder.emissions(stages, inputs.lengths)
    spans = path_spans(viterbi(emissions, inputs.lengths, decoder.chain.constrained()))
    scores = decoder.probabilities(emissions, inputs.lengths, spans).tolist()
    found = [Found(span.start, span.end, names[span.begin][2:], score) for span, score in zip(spans, scores)]
    evidence = list(zip(match_names(model.members, inputs), gate_weights(stages, len(emissions)))) if explain else []
    if model.fallback is None:
        return found, evidence

    is_passed = decoder.doubts(emissions, inputs.lengths) > model.fallback.threshold
    if not is_passed.any():
        return found, evidence
    theirs, their_evidence = _by_networks(model.fallback.model, list(compress(sentences, is_passed)), explain)
    is_replaced = np.repeat(is_passed, inputs.lengths)
    places = np.flatnonzero(is_replaced).tolist()
    for place, seen in zip(places, their_evidence):
        evidence[place] = seen
    moved = (entity._replace(start=places[entity.start], end=places[entity.end - 1] + 1) for entity in theirs)
    return sorted([*(entity for entity in found if not is_replaced[entity.start]), *moved]), evidence
