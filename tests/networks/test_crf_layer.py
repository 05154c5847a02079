import itertools
import json
from itertools import pairwise, product
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from csw_ner.networks.crf_layer import CRF


def negated(_target, likelihood):
    return -likelihood


def random_crf(rng, labels):
    crf = CRF(labels)
    crf.build()
    crf.set_weights([rng.normal(size=weight.shape) for weight in crf.weights])
    return crf


def test_likelihood_and_decoding_equal_enumeration_whatever_the_mask():
    rng = np.random.default_rng(0)
    crf = random_crf(rng, 3)
    transitions, start, end = crf.get_weights()
    masks = np.array(list(product([False, True], repeat=4)))
    emissions, tags = rng.normal(size=(16, 4, 3)).astype(np.float32), rng.integers(3, size=(16, 4))
    emissions[~masks], tags[~masks] = np.nan, -100
    likelihoods, decoded = crf(emissions, tags, mask=masks).numpy(), crf.decode(emissions, masks)
    assert likelihoods[0] == 0
    for row, mask in list(enumerate(masks))[1:]:
        scores = {
            path: start[path[0]]
            + end[path[-1]]
            + sum(transitions[step] for step in pairwise(path))
            + emissions[row, mask][range(len(path)), path].sum()
            for path in product(range(3), repeat=mask.sum())
        }
        wanted = scores[tuple(tags[row, mask])] - np.logaddexp.reduce(list(scores.values()))
        assert likelihoods[row] == pytest.approx(wanted, abs=1e-5)
        assert tuple(decoded[row, mask]) == max(scores, key=scores.get)


def test_lengths_0_1_and_200_in_one_batch_equal_each_alone():
    rng = np.random.default_rng(0)
    crf, lengths = random_crf(rng, 4), [0, 1, 200]
    emissions, tags = tf.constant(rng.normal(size=(3, 200, 4)), tf.float32), rng.integers(4, size=(3, 200))
    with tf.GradientTape() as tape:
        together = crf(emissions, tags, mask=np.arange(200) < np.array(lengths)[:, None])
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(together, crf.weights))
    alone = [crf(emissions[i : i + 1, :n], tags[i : i + 1, :n])[0] for i, n in enumerate(lengths)]
    np.testing.assert_allclose(together, alone, rtol=1e-5)


def test_numbers_equal_those_recorded_from_tensorflow_addons():
    recorded = json.loads((Path(__file__).parent.parent / "fixtures/addons_crf.json").read_text())
    crf = CRF(5)
    crf.build()
    crf.transitions.assign(recorded["transitions"])
    emissions, mask = tf.Variable(recorded["emissions"]), np.arange(7) < np.array(recorded["lengths"])[:, None]
    with tf.GradientTape() as tape:
        likelihood = crf(emissions, np.int32(recorded["tags"]), mask=mask)
    found = [likelihood, *tape.gradient(likelihood, [emissions, crf.transitions])]
    for name, value in zip(["log_likelihood", "emissions_gradient", "transitions_gradient"], found):
        np.testing.assert_allclose(value, recorded[name], atol=1e-5)
    assert (crf.decode(emissions, mask) == recorded["best_tags"])[mask].all()


def test_it_trains_and_saves_in_a_keras_model_of_ones_own(tmp_path):
    words, tags = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    emissions = keras.layers.Dense(3)(keras.layers.Embedding(4, 8, mask_zero=True)(words))
    model = keras.Model([words, tags], CRF(3)(emissions, tags))
    data = [np.array([[1, 2, 3], [3, 1, 0]]), np.array([[0, 1, 2], [2, 0, 0]])]
    model.compile(keras.optimizers.Adam(0.2), loss=negated)
    model.fit(data, np.zeros(2), epochs=20, verbose=0)
    assert (model(data).numpy() > -0.1).all()
    np.testing.assert_allclose(model([data[0], data[1] + (data[0] == 0)]), model(data))
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(keras.saving.load_model(tmp_path / "model.keras", compile=False)(data), model(data))


@pytest.mark.parametrize("kind", ["sets", "probabilities"])
def test_sets_and_probabilities_of_labels_agree_with_every_path_enumerated(kind):
    rng = np.random.default_rng(0)
    crf, lengths = CRF(3), [4, 1, 0, 3]
    crf.build()
    crf.set_weights([rng.normal(size=weight.shape) for weight in crf.weights])
    transitions, start, end = crf.get_weights()
    emissions, mask = rng.normal(size=(4, 4, 3)).astype(np.float32), np.arange(4) < np.array(lengths)[:, None]
    chances = rng.dirichlet(np.ones(3), size=(4, 4)).astype(np.float32)
    allowed = (chances > 0.25).astype(np.float32)

    def enumerated(number, length):
        paths = np.array(list(itertools.product(range(3), repeat=length)))
        steps = np.arange(length)
        scores = emissions[number, steps, paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        scores += start[paths[:, 0]] + end[paths[:, -1]]
        scores -= np.logaddexp.reduce(scores)
        if kind == "sets":
            return np.logaddexp.reduce(scores[allowed[number, steps, paths].all(1)])
        return chances[number, steps, paths].prod(1) @ scores

    found = (
        crf.log_likelihood_within(emissions, allowed, mask) if kind == "sets" else crf(emissions, chances, mask=mask)
    )
    wanted = [enumerated(number, length) if length else 0 for number, length in enumerate(lengths)]
    np.testing.assert_allclose(found, wanted, atol=1e-5)
