"""A network that the package does not know needs only its classes and an entry in the table of kinds."""

from typing import Literal

import keras
from keras import ops

import csw_ner
from csw_ner.features.gated import GatedFeaturizer
from csw_ner.networks.base import Network
from csw_ner.recipes.kinds import NETWORKS, NetworkKind
from csw_ner.recipes.members import GatedConfig


class WordsConfig(GatedConfig):
    network: Literal["words"] = "words"


class WordsNetwork(Network):
    def __init__(self, config, labels, featurizer, precision):
        super().__init__(config, labels, featurizer, precision)
        self.embedding = keras.layers.Embedding(len(featurizer.vocabulary) + 1, config.word_dim, name="embedding")
        self.head = keras.layers.Dense(len(labels), name="head")

    def call(self, batch, training=False):
        activations = self.embedding(batch["word_ids"])
        return {"activations": activations, "emissions": ops.log_softmax(self.head(activations))}

    def loss(self, batch, stages):
        return -ops.mean(ops.sum(batch["targets"] * stages["emissions"], axis=1))

    def optimizer(self):
        return keras.optimizers.Adam(0.1)


def test_it_is_trained_stacked_saved_and_loaded(monkeypatch, train_set, tmp_path):
    monkeypatch.setitem(NETWORKS, "words", NetworkKind(WordsConfig, GatedFeaturizer, WordsNetwork))
    recipe = csw_ner.Recipe(members=[{"network": "words", "word_dim": 16, "epochs": 8}], decoder={"kind": "crfsuite"})
    trained = csw_ner.train(recipe, train_set, out=tmp_path / "model")
    assert trained.evaluate(train_set).f1 > 0.2
    assert csw_ner.load(tmp_path / "model").predict(train_set) == trained.predict(train_set)
