"""What every layer promises."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from csw_ner.networks.batching import grid_of
from csw_ner.networks.crf_layer import CRF
from csw_ner.networks.gate import Gate
from csw_ner.networks.gated.layers import CharCNN, DilatedContext, TrigramBiLSTM
from csw_ner.networks.moe.network import GazetteerEncoder

LENGTHS = np.array([2, 5, 1])
VALUES = np.random.default_rng(0).normal(size=(8, 4)).astype(np.float32)
IDS = np.array([1, 2, 3, 1, 4, 2, 2, 3])


def characters(layer, lengths):
    owners = np.repeat(np.arange(len(lengths)), lengths + 2)
    return layer(np.insert(IDS[: lengths.sum()], np.repeat(np.cumsum(lengths), 2), 0), owners)


def trigrams(layer, lengths):
    rows = VALUES[: lengths.sum()]
    return layer([rows[:, :1], rows[:, 1:]], follows(lengths))


def follows(lengths):
    return np.concatenate([np.arange(length) > 0 for length in lengths])


def padded(layer, lengths, *more):
    grid, _ = grid_of(lengths)
    return layer(VALUES[grid], *(values[grid] for values in more), mask=grid >= 0)


CASES = {
    "char_cnn": (lambda: CharCNN(5, 3, 8, 3, 2, activation="tanh"), characters),
    "char_cnn_even_kernel": (lambda: CharCNN(5, 3, 8, 4, 2, "max", "tanh"), characters),
    "trigram_bilstm": (lambda: TrigramBiLSTM(3, 0.1, 0.2), trigrams),
    "gate": (Gate, lambda layer, n: layer(*(VALUES[: n.sum()] * k for k in (1.0, 2.0, 3.0)))[0]),
    "fine_gate": (lambda: Gate(units=4), lambda layer, n: layer(*(VALUES[: n.sum()] * k for k in (1.0, 2.0, 3.0)))[0]),
    "context": (lambda: DilatedContext(4, 3, 0.1), lambda layer, n: layer(VALUES[: n.sum()], follows(n))),
    "crf": (lambda: CRF(4), lambda layer, n: padded(layer, n, IDS - 1)),
    "gazetteer_encoder": (lambda: GazetteerEncoder(3, 4), lambda layer, n: padded(layer, n)[grid_of(n)[0] >= 0]),
}


@pytest.mark.parametrize("name", CASES)
def test_contract(name):
    make, run = CASES[name]
    layer, rng = make(), np.random.default_rng(0)
    run(layer, LENGTHS)
    layer.set_weights([rng.normal(size=weight.shape) / 2 for weight in layer.weights])
    with tf.GradientTape() as tape:
        together = run(layer, LENGTHS)
        loss = tf.reduce_sum(together**2)

    alone = run(layer, LENGTHS[:1])
    np.testing.assert_allclose(together[: len(alone)], alone, atol=1e-5, err_msg="depends on its batch")

    for weight, gradient in zip(layer.weights, tape.gradient(loss, layer.weights)):
        # Softmax ignores a shift that all keys share, so that bias truly has no gradient.
        assert weight.path.endswith("key/bias") or np.any(tf.convert_to_tensor(gradient)), weight.path

    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    run(copy, LENGTHS)
    copy.set_weights(layer.get_weights())
    np.testing.assert_array_equal(run(copy, LENGTHS), together)


def test_the_unrolled_bilstm_equals_keras_own_on_each_trigram():
    ours, theirs = TrigramBiLSTM(3), keras.layers.Bidirectional(keras.layers.LSTM(3))
    framed = [np.pad(rows, [(1, 1), (0, 0)]) for rows in np.split(VALUES, np.cumsum(LENGTHS)[:-1])]
    wanted = theirs(np.array([rows[start : start + 3] for rows in framed for start in range(len(rows) - 2)]))
    trigrams(ours, LENGTHS)
    ours.set_weights(theirs.get_weights())
    np.testing.assert_allclose(trigrams(ours, LENGTHS), wanted, atol=1e-6)
