"""The labelled sentences that a model is surest are wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.tagging.model import Model
from csw_ner.tagging.results import Dispute


def find_disputes(model: Model, numbered: Sequence[tuple[int, Sentence]]) -> Iterator[Dispute]:
    """A sentence with a type that the model lacks is passed over, since the model has no view of that."""
    labels, chain = model.labels, model.decoder.chain.constrained()
    kept = [(number, s) for number, s in numbered if len(s) and set(Labels.of([s]).types) <= set(labels.types)]
    sentences = [sentence for _, sentence in kept]
    inputs = model.prepare(sentences)
    emissions = model.emissions(inputs)
    best = viterbi(emissions, inputs.lengths, chain)
    best_allowed = viterbi(np.where(labels.allowed(sentences), emissions, -np.inf), inputs.lengths, chain)
    start = 0
    for number, sentence in kept:
        rows = slice(start, start := start + len(sentence))
        if (best[rows] != best_allowed[rows]).any():
            ours, gold = (_path_score(emissions[rows], path[rows], chain) for path in (best, best_allowed))
            yield Dispute(number, sentence, labels.tagged([sentence], best[rows])[0], ours - gold)


def _path_score(emissions: np.ndarray, path: np.ndarray, chain: Chain) -> float:
    steps = emissions[np.arange(len(path)), path].sum() + chain.transitions[path[:-1], path[1:]].sum()
    return float(chain.start[path[0]] + steps + chain.end[path[-1]])
