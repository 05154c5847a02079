import numpy as np
import pytest
import tensorflow as tf
import torch

from csw_ner.networks.network import Group
from csw_ner.networks.optimizers import FusedAdam
from csw_ner.ports.naming import to_torch_layout
from csw_ner.ports.twins import to_tensors, twin_of
from csw_ner.training.step import compile_step


@pytest.fixture(scope="session")
def assert_trains_alike():
    """Hold a network's gradients, and its losses over 20 Adam steps with dropout off, against its twin's."""

    def check(member, inputs, learning_rate):
        twin, network = twin_of(member), member.in_keras().network
        features = network.featurizer.encode(inputs, network.labels)
        batches = [features.batch(numbers) for numbers in np.array_split(np.arange(len(inputs.sentences)), 2)]

        def twin_loss(batch):
            twin.zero_grad()
            loss = twin.loss(to_tensors(batch), twin(to_tensors(batch)))
            loss.backward()
            return loss.item()

        weights = {name: weight for name, weight in network.named_weights().items() if weight.trainable}
        with tf.GradientTape() as tape:
            loss = network.loss(batches[0], network(batches[0]))
        gradients = to_torch_layout(
            {n: tf.convert_to_tensor(g).numpy() for n, g in tape.gradient(loss, weights).items()}, member.featurizer
        )
        twin_loss(batches[0])
        theirs = {name: weight.grad.numpy() for name, weight in twin.named_parameters() if weight.requires_grad}
        assert set(theirs) == {name for name in gradients if "bias_hh" not in name}
        for name, gradient in theirs.items():
            assert np.abs(gradients[name] - gradient).max() <= 1e-4 * max(1, np.abs(gradient).max()), name

        group = Group(list(weights.values()), FusedAdam(learning_rate))
        step = compile_step(network, [group], batches[0], 0, dropout=False)
        optimizer = torch.optim.Adam([weight for weight in twin.parameters() if weight.requires_grad], learning_rate)
        losses = []
        for number in range(20):
            losses.append((step(batches[number % 2], 1.0), twin_loss(batches[number % 2])))
            # Keras adds epsilon before correcting the bias, and torch after.
            optimizer.param_groups[0]["eps"] = group.optimizer.epsilon / (1 - 0.999 ** (number + 1)) ** 0.5
            optimizer.step()
        np.testing.assert_allclose(*zip(*losses), rtol=1e-3, atol=1e-4)
        assert losses[-2][0] < 0.9 * losses[0][0]

    return check
