from itertools import product

import numpy as np
import pycrfsuite
import pytest

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.tags import spans_from_tags
from csw_ner.crf.crfsuite import fit_crf
from csw_ner.crf.decoding import Chain, log_likelihood, span_probabilities, viterbi, word_probabilities

LABELS = Labels("AB").names


def every_path(emissions, chain):
    for path in product(range(len(LABELS)), repeat=len(emissions)):
        steps = sum(chain.transitions[a, b] for a, b in zip(path, path[1:]))  # noqa: RUF007
        yield path, chain.start[path[0]] + steps + chain.end[path[-1]] + emissions[range(len(path)), path].sum()


def spans(path, strict=False):
    return spans_from_tags([LABELS[label] for label in path], strict=strict)


@pytest.mark.parametrize("seed", range(5))
def test_best_paths_and_span_probabilities_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    chain = Chain(rng.normal(size=(5, 5)), rng.normal(size=5), rng.normal(size=5))
    lengths = [3, 0, 1, 4, 2]
    emissions = 2 * rng.normal(size=(sum(lengths), 5))
    best, wanted_spans, wanted = [], [], []
    for rows in filter(len, np.split(emissions, np.cumsum(lengths))):
        valid = {path: np.exp(s) for path, s in every_path(rows, chain) if spans(path) == spans(path, strict=True)}
        for span in {span for path in valid for span in spans(path)}:
            wanted_spans.append((len(best) + span.start, len(best) + span.end, LABELS.index(f"B-{span.label}")))
            wanted.append(sum(weight for path, weight in valid.items() if span in spans(path)) / sum(valid.values()))
        best += max(valid, key=valid.get)
    assert viterbi(emissions, lengths, chain.constrained()).tolist() == best
    assert span_probabilities(emissions, lengths, chain.constrained(), wanted_spans) == pytest.approx(wanted)


def test_features_that_sum_below_zero_are_kept():
    rows = np.array([[-1, -0.1], [-0.1, -1]])
    examples = [([{"0": a, "1": b}], [label]) for label, (a, b) in enumerate(rows)] * 10
    weights = fit_crf(examples, (2, 3), c1=0, c2=0.01, iterations=50)
    assert (rows @ weights.state[:, :2]).argmax(axis=1).tolist() == [0, 1]
    assert weights.seen.tolist() == [True, True, False]


def test_decoding_the_arrays_equals_crfsuites_own_tagger(tmp_path):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 6, 4))
    labels = (features @ rng.normal(size=(4, 3)) + rng.normal(size=(60, 6, 3))).argmax(axis=2)
    items = [[{str(i): value for i, value in enumerate(row)} for row in sentence] for sentence in features]
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.set_params(
        {"c1": 0.1, "c2": 0.01, "max_iterations": 40, "feature.minfreq": -1e30, "feature.possible_transitions": True}
    )
    for sentence, gold in zip(items, labels):
        trainer.append(sentence, list(map(str, gold)))
    trainer.train(str(tmp_path / "model"))
    theirs = pycrfsuite.Tagger()
    theirs.open(str(tmp_path / "model"))

    weights = fit_crf(zip(items, labels.tolist()), (4, 3), c1=0.1, c2=0.01, iterations=40)
    ours = viterbi(features.reshape(-1, 4) @ weights.state, [6] * 60, Chain.of(weights.transitions))
    assert ours.tolist() == [int(tag) for sentence in items for tag in theirs.tag(sentence)]


def test_word_probabilities_and_likelihood_equal_enumeration():
    rng = np.random.default_rng(0)
    chain = Chain(rng.normal(size=(5, 5)), rng.normal(size=5), rng.normal(size=5)).constrained()
    emissions, gold = rng.normal(size=(5, 5)), [(1, 2, 0), (0, 3)]
    marginals, likelihood = [], 0
    for rows, tags in zip(np.split(emissions, [3]), gold):
        weights = {path: np.exp(score) for path, score in every_path(rows, chain)}
        marginals += list(sum(w * np.eye(5)[list(path)] for path, w in weights.items()) / sum(weights.values()))
        likelihood += np.log(weights[tags] / sum(weights.values()))
    np.testing.assert_allclose(word_probabilities(emissions, [3, 2], chain), marginals, atol=1e-12)
    assert log_likelihood(
        emissions, [3, 2], chain, np.eye(len(LABELS), dtype=bool)[np.concatenate(gold)]
    ) == pytest.approx(likelihood)
