"""From sentences to entities, and to what the members saw at each word."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.crf.decoding import path_spans, viterbi
from csw_ner.errors import InputError
from csw_ner.model.cascading import run_members
from csw_ner.model.model import Model
from csw_ner.model.results import Entity, Evidence, Found, TaggedText, Word
from csw_ner.networks.batching import Batch, map_words
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.trained import TrainedMember
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.tagging.texts import SplitText


def tags_of(found: Iterable[Found], words: int) -> tuple[str, ...]:
    return tags_from_spans((Span(start, end, label) for start, end, label, *_ in found), words)


class Findings(NamedTuple):
    """What was found in some sentences. `evidence` and `languages` have an item for each word, if they were wanted."""

    entities: list[Found]
    evidence: list[Evidence] | None = None
    languages: list[str] | None = None


def by_text(texts: Iterable[SplitText], findings: Findings, lists: Gazetteer) -> Iterator[TaggedText]:
    """Yield each text with its own share of what was found in them all. `lists` give the ids."""
    waiting, first = list(reversed(findings.entities)), 0
    for text in texts:
        tokens, own = text.tokens, []
        while waiting and waiting[-1].start < first + len(tokens):
            start, end, label, score, name = waiting.pop()
            own.append(Found(start - first, end - first, label, score, name))
        starts, entities = text.starts() if own or findings.languages else [], []
        for start, end, label, score, name in own:
            left, right = starts[start], starts[end - 1] + len(tokens[end - 1])
            name_id = lists.id_of(name or tokens[start:end], label)
            entities.append(Entity(left, right, text.text[left:right], label, score, name_id))
        words, rows = None, slice(first, first + len(tokens))
        if findings.languages is not None:
            places = zip(tokens, starts, findings.languages[rows])
            words = [Word(token, start, start + len(token), language) for token, start, language in places]
        if findings.evidence is not None:
            words = words or list(map(Word, tokens))
            _explain(words, findings.evidence[rows], own, lists)
        yield TaggedText(text.text, entities, tokens, tags_of(own, len(tokens)), words)
        first += len(tokens)


def _explain(words: Sequence[Word], evidence: Sequence[Evidence], found: Iterable[Found], lists: Gazetteer) -> None:
    for word, seen in zip(words, evidence):
        word.matches, word.gate = seen
    for entity in found:
        for word in words[entity.start : entity.end] if entity.name else ():
            word.listed_as, word.listed_in = " ".join(entity.name).lower(), lists.source_of(entity.name)


def find(model: Model, sentences: Sequence[Sentence], explain: bool, languages: bool) -> Findings:
    if languages and model.languages is None:
        raise InputError(
            "This model does not know languages. Any model learns them from training data with language ids, and "
            "spanglish knows English and Spanish."
        )
    inputs = model.prepare(sentences)
    entities, evidence = _find_entities(model, inputs, sentences, explain)
    ids = None
    if languages and model.languages:
        is_in_entity = np.zeros(inputs.lengths.sum(), bool)
        for entity in entities:
            is_in_entity[entity.start : entity.end] = True
        ids = model.languages.tag(inputs, is_in_entity)
    return Findings(entities, evidence if explain else None, ids)


def _find_entities(
    model: Model, inputs: Inputs, sentences: Sequence[Sentence], explain: bool
) -> tuple[list[Found], list[Evidence]]:
    """Return the model's entities in order and, with `explain`, the matches and the gate at each word."""
    if not (sentences := [sentence for sentence in sentences if len(sentence)]):
        return [], []
    decoder, names = model.decoder, model.labels.names
    emissions, stages = run_members(model.members, decoder, inputs, ["gate"] if explain else [])
    spans = path_spans(viterbi(emissions, inputs.lengths, decoder.chain.constrained()))
    scores = decoder.probabilities(emissions, inputs.lengths, spans).tolist()
    found = [Found(span.start, span.end, names[span.begin][2:], score) for span, score in zip(spans, scores)]
    evidence = list(zip(match_names(model.members, inputs), gate_weights(stages, len(emissions)))) if explain else []
    if model.fallback is None:
        return found, evidence

    is_passed = decoder.doubts(emissions, inputs.lengths) > model.fallback.threshold
    if not is_passed.any():
        return found, evidence
    theirs, their_evidence, _ = find(model.fallback.model, list(compress(sentences, is_passed)), explain, False)
    is_replaced = np.repeat(is_passed, inputs.lengths)
    places = np.flatnonzero(is_replaced).tolist()
    for place, seen in zip(places, their_evidence or ()):
        evidence[place] = seen
    moved = (entity._replace(start=places[entity.start], end=places[entity.end - 1] + 1) for entity in theirs)
    return sorted([*(entity for entity in found if not is_replaced[entity.start]), *moved]), evidence


_BATCH_SIZE = 4096


def match_names(members: Sequence[TrainedMember], inputs: Inputs) -> list[list[str]]:
    """Return, for each word, the gazetteer bits that any member was given."""
    names: list[set[str]] = [set() for _ in range(inputs.lengths.sum())]
    for featurizer in (member.featurizer for member in members if member.featurizer.gazetteer_types):
        bits = map_words(lambda batch: {"bits": batch["gazetteer"]}, featurizer.encode(inputs), _BATCH_SIZE)["bits"]
        labels = Labels(featurizer.gazetteer_types).names
        for word, bit in np.argwhere(bits[:, 1:]):
            names[word].add(labels[1 + bit])
    return [sorted(word) for word in names]


def gate_weights(stages: Sequence[Batch], words: int) -> list[float | None]:
    """Return, for each word, the mean over the members that have a gate."""
    gates = [member["gate"].mean(axis=1, dtype=float) for member in stages if "gate" in member]
    return np.mean(gates, axis=0).round(4).tolist() if gates else [None] * words
