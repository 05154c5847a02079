"""The 2018 paper written the plain way, as the baseline for speed: `model.fit` on a row per token, and a dict
per token for crfsuite. It shares the package's readers and resources, and none of its networks or decoding.
"""

from collections.abc import Sequence

import keras
import numpy as np
import sklearn_crfsuite

import csw_ner
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.normalizer import normalize
from csw_ner.networks.gated.config import GatedConfig
from csw_ner.networks.gated.layers import uniform_embeddings
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import match_bits
from csw_ner.resources.pos import TAGS
from csw_ner.resources.vectors.table import unit_length


class PlainSystem:
    def __init__(self, recipe: csw_ner.Recipe, train: Sequence[csw_ner.Sentence]) -> None:
        self.recipe = recipe
        self.resources = Resources.gather(recipe.resources, csw_ner.Gazetteer())
        self.labels = Labels(sorted({span.label for sentence in train for span in sentence.spans()})).names
        characters = sorted({c for sentence in train for token in sentence.tokens for c in token + normalize(token)})
        self.alphabet = {character: index for index, character in enumerate(characters, 2)}
        gold = np.array([self.labels.index(tag) for sentence in train for tag in sentence.tags])
        shared = self._shared_rows(train)
        self.encoders = []
        for config in recipe.members:
            model, encoder = self._build(config)
            rows = self._rows(train, config, shared)
            model.fit(rows, [gold, gold > 0], batch_size=config.batch_size, epochs=config.epochs, verbose=0)
            self.encoders.append(encoder)
        decoder = recipe.decoder
        self.crf = sklearn_crfsuite.CRF(c1=decoder.c1, c2=decoder.c2, max_iterations=decoder.iterations, min_freq=-1e30)
        self.crf.fit(self._dicts(train, shared), [list(sentence.tags) for sentence in train])

    def predict(self, sentences: Sequence[csw_ner.Sentence], batch_size: int | None = None) -> list[csw_ner.Sentence]:
        tags = self.crf.predict(self._dicts(sentences, self._shared_rows(sentences), batch_size))
        return [csw_ner.Sentence(sentence.tokens, list(found)) for sentence, found in zip(sentences, tags)]

    def _build(self, config: GatedConfig) -> tuple[keras.Model, keras.Model]:
        layers = keras.layers
        vectors = keras.Input((3, self.resources.vectors.width))
        pos = keras.Input((3,), dtype="int32")
        characters = keras.Input((config.max_chars,), dtype="int32")
        bits = keras.Input((2 * len(self.resources.gazetteer.types) + 1,))

        def embed(ids: keras.KerasTensor, count: int, width: int) -> keras.KerasTensor:
            return layers.Dropout(config.embedding_dropout)(
                layers.Embedding(count, width, uniform_embeddings(width))(ids)
            )

        words = layers.Concatenate()([vectors, embed(pos, len(TAGS) + 1, config.pos_dim)])
        lstm = layers.LSTM(config.lstm_units, dropout=config.input_dropout, recurrent_dropout=config.recurrent_dropout)
        context = layers.Dropout(config.output_dropout)(layers.Bidirectional(lstm)(words))
        spelled = embed(characters, len(self.alphabet) + 2, config.char_dim)
        for _ in range(2):
            spelled = layers.Conv1D(config.filters, config.kernel_size, padding="same", activation="relu")(spelled)
        pool = layers.GlobalMaxPooling1D() if config.pooling == "max" else layers.GlobalAveragePooling1D()
        spelled = layers.Dense(2 * config.lstm_units, config.char_activation)(pool(spelled))
        gate = layers.Dense(1, "sigmoid")(words[:, 1] if config.gate == "word" else context)
        hidden = layers.Concatenate()([(1 - gate) * spelled + gate * context, bits])
        for _ in range(2):
            hidden = layers.Dense(config.dense_units, config.dense_activation)(hidden)
        inputs = [vectors, pos, characters, bits]
        model = keras.Model(
            inputs, [layers.Dense(len(self.labels), "softmax")(hidden), layers.Dense(1, "sigmoid")(hidden)]
        )
        optimizer = keras.optimizers.get(config.optimizer)
        optimizer.learning_rate = config.learning_rate
        model.compile(optimizer, ["sparse_categorical_crossentropy", "binary_crossentropy"])
        return model, keras.Model(inputs, hidden)

    def _shared_rows(self, sentences: Sequence[csw_ner.Sentence]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row of each token's trigram (−1 beyond the sentence), its POS tags, and the token's bits."""
        trigrams: list[tuple[int, int, int]] = []
        for sentence in sentences:
            rows = [-1, *range(len(trigrams), len(trigrams) + len(sentence)), -1]
            trigrams += zip(rows, rows[1:], rows[2:])
        gazetteer = self.resources.gazetteer
        bits = match_bits([gazetteer.matches(s.tokens) for s in sentences], list(map(len, sentences)), gazetteer.types)
        pos = np.append(self.resources.pos.tag_ids(sentences), len(TAGS))
        return np.array(trigrams), pos[np.array(trigrams)], bits.astype(np.float32)

    def _rows(self, sentences: Sequence[csw_ner.Sentence], config: GatedConfig, shared: tuple) -> list[np.ndarray]:
        trigrams, pos, bits = shared
        tokens = [token for sentence in sentences for token in sentence.tokens]
        if config.normalize == "always":
            tokens = list(map(normalize, tokens))
        vectors = unit_length(self.resources.vectors.lookup(tokens)) * config.vector_length
        characters = [[self.alphabet.get(character, 1) for character in token] for token in tokens]
        padded = keras.utils.pad_sequences(characters, config.max_chars, padding="post", truncating="post")
        return [np.pad(vectors, [(0, 1), (0, 0)])[trigrams], pos, padded, bits]

    def _dicts(
        self, sentences: Sequence[csw_ner.Sentence], shared: tuple, batch_size: int | None = None
    ) -> list[list[dict[str, float]]]:
        members = zip(self.encoders, self.recipe.members)
        outputs = [
            m.predict(self._rows(sentences, c, shared), batch_size=batch_size or c.batch_size, verbose=0)
            for m, c in members
        ]
        rows = iter(np.mean(outputs, axis=0).tolist())
        return [[{f"unit {i}": value for i, value in enumerate(next(rows))} for _ in s.tokens] for s in sentences]
