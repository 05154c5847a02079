"""How the 2021 network starts from a published encoder, and its two stages of training."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.random import default_rng

from csw_ner.corpus.sentence import count_entities
from csw_ner.networks.augmentation import augment, downsample_negatives
from csw_ner.networks.batching import Batch
from csw_ner.networks.encoders.architectures import SUBWORDS
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.inheritance import for_bits, inherited_crf_head
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.moe.features import MoeFeatures
from csw_ner.networks.schedule import Group, Phase, Schedule, first_value
from csw_ner.networks.trained import TrainedMember

_SAMPLE_WORDS = 600
_SPREAD = 0.3


def warmup_then_decay(warmup: float, done: float) -> float:
    return done / warmup if done < warmup else (1 - done) / (1 - warmup)


class MoeSchedule(Schedule):
    def initialize(self, seed: int) -> None:
        network, encoder = self.network, self.network.featurizer.encoder.weight_shapes()
        head = {name: shape for name, shape in network.shapes().items() if name not in encoder}
        network.assign((name, first_value(name, shape, seed)) for name, shape in head.items())
        self.start_encoder_at(Pretrained.find(network.featurizer.origin).arrays())
        # The table stays mapped. A new map lets go of the old one, whose pages of other weights still take memory.
        again = Pretrained.find(network.featurizer.origin)
        network.assign([(SUBWORDS, again.weight(again.encoder.published_name(SUBWORDS), encoder[SUBWORDS]))])

    def start_encoder_at(self, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
        """Assign the encoder's weights, among which the last block's must be."""
        self.network.assign(arrays)
        if self.network.config.standardize:
            self._standardize()

    def _standardize(self) -> None:
        """Move the last LayerNorm so that the encoder's output starts centred, with a set spread.

        One of XLM-R's outputs is always near 18, while words differ by about 0.1. Left so, dropout on that one
        output swamps the gate.
        """
        network, train = self.network, self.train
        sample = Inputs(train.sentences[:: max(1, train.lengths.sum() // _SAMPLE_WORDS)], train.resources)
        encoded = network.stages_of(network.featurizer.encode(sample), ["encoded"])["encoded"]
        scale = _SPREAD / max(float(encoded.std(axis=0).mean()), _SPREAD / 10)
        names = [f"{network.featurizer.encoder.last_norm}/{leaf}" for leaf in ("gamma", "beta")]
        gamma, beta = network.get_arrays(names).values()
        network.assign(zip(names, [scale * gamma, scale * (beta - encoded.mean(axis=0))]))
        # With no constant output to lean on, the head would take an epoch to learn that most words are `O`.
        entities = count_entities(train.sentences)
        counts = [train.lengths.sum(), *(entities.get(name, 0) + 1 for name in network.labels.types for _ in "BI")]
        network.assign([("emission/bias", np.log(np.array(counts) / counts[0]).astype(np.float32))])

    def inherited(self, source: TrainedMember) -> Batch:
        old, arrays = source.arrays, inherited_crf_head(source.arrays, source.labels, self.network.labels)
        if (projection := "gazetteer_encoder/projection/kernel") in old:
            lists = source.featurizer.gazetteer_types, self.network.featurizer.gazetteer_types
            arrays[projection] = for_bits(old[projection], 0, *lists)
        return arrays

    def groups(self) -> list[Group]:
        """Return the head's group, and then the encoder's unless it is all frozen."""
        config, encoder = self.network.config, self.network.featurizer.encoder.weight_shapes()
        names = self.network.trained_names()
        head, body = [name for name in names if name not in encoder], [name for name in names if name in encoder]
        groups = Group(head, "adam", config.head_learning_rate), Group(body, "adam", config.learning_rate)
        return [group for group in groups if group.weights]

    def phases(self) -> list[Phase]:
        network, config, train = self.network, self.network.config, self.train

        @cache
        def encoded() -> tuple[Inputs, np.ndarray]:
            """Stage one keeps to one draw of the sentences, so that the encoder runs once."""
            drawn = downsample_negatives(train.sentences, config.entity_free_share, default_rng(0), train.hard)
            sample = replace(train, sentences=drawn, drawn_from=train)
            outputs = network.stages_of(network.featurizer.encode(sample), ["encoded"], "Encoding")
            return sample, outputs["encoded"].astype(np.float16)

        def stage_one(rng: np.random.Generator) -> MoeFeatures:
            sample, outputs = encoded()
            features: MoeFeatures = network.featurizer.encode(sample, network.labels, rng)
            return replace(features, by_word={**features.by_word, "encoded": outputs})

        def stage_two(rng: np.random.Generator) -> MoeFeatures:
            inputs = augment(train, config, rng)
            # A child generator, so that batches come in the same order with and without a gazetteer.
            features: MoeFeatures = network.featurizer.encode(inputs, network.labels, rng.spawn(1)[0])
            return features

        return [
            Phase(config.stage_one_epochs, self.groups()[:1], stage_one),
            Phase(config.epochs, self.groups(), stage_two, partial(warmup_then_decay, config.warmup)),
        ]
