"""The labelled sentences that a model is surest are wrong."""

from collections.abc import Iterator, Sequence

import numpy as np

from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.sentence import Sentence
from csw_ner.crf.decoding import Chain, viterbi
from csw_ner.model.model import Model
from csw_ner.model.results import Dispute


def find_disputes(model: Model, numbered: Sequence[tuple[int, Sentence]]) -> Iterator[Dispute]:
    """Yield the sentences that the model would tag otherwise.

    The words of an entity whose type the model lacks may have any label, since the model has no view of them.
    """
    labels, chain = model.labels, model.decoder.chain.constrained()
    kept = [(number, s) for number, s in numbered if len(s)]
    sentences = spelled_like([sentence for _, sentence in kept], labels.types)
    allowed = labels.allowed_among_known(sentences)
    inputs = model.prepare(sentences)
    emissions = model.emissions(inputs)
    best = viterbi(emissions, inputs.lengths, chain)
    best_allowed = viterbi(np.where(allowed, emissions, -np.inf), inputs.lengths, chain)
    start = 0
    for number, sentence in kept:
        rows = slice(start, start := start + len(sentence))
        if (best[rows] != best_allowed[rows]).any():
            ours, gold = (_path_score(emissions[rows], path[rows], chain) for path in (best, best_allowed))
            yield Dispute(number, sentence, labels.tagged([sentence], best[rows])[0], ours - gold)


def _path_score(emissions: np.ndarray, path: np.ndarray, chain: Chain) -> float:
    steps = emissions[np.arange(len(path)), path].sum() + chain.transitions[path[:-1], path[1:]].sum()
    return float(chain.start[path[0]] + steps + chain.end[path[-1]])
