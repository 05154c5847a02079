"""The transformer that tagging and masked-language training share."""

from typing import Any

from keras import ops

from csw_ner.corpus.labels import Labels
from csw_ner.networks.moe.config import MoeConfig
from csw_ner.networks.moe.features import MoeFeaturizer
from csw_ner.networks.moe.transformer import SUBWORDS, EncoderStage
from csw_ner.networks.network import Network, Stages
from csw_ner.runtime import wants_bfloat16


class TransformerNetwork(Network):
    """An encoder, to which a subclass adds a head."""

    config: MoeConfig
    featurizer: MoeFeaturizer

    def __init__(self, config: MoeConfig, labels: Labels, featurizer: MoeFeaturizer, precision: str) -> None:
        super().__init__(config, labels, featurizer, precision)
        encoder = featurizer.encoder
        self.uses_bfloat16 = wants_bfloat16(precision)
        dtype = "mixed_bfloat16" if self.uses_bfloat16 else self.dtype
        # The embedding table is most of the weights, and a batch touches few of its rows: it is never trained.
        self.embeddings = EncoderStage(encoder, name="embeddings", trainable=False)
        self.blocks = [
            EncoderStage(encoder, name=f"layer_{number}", dtype=dtype, trainable=number >= config.frozen_layers)
            for number in range(encoder.num_hidden_layers)
        ]

    def named_weights(self) -> dict[str, Any]:
        return {SUBWORDS: self.embeddings.subwords, **super().named_weights()}

    def encode(self, batch: Stages, training: bool) -> Stages:
        """Each block's output, and as `encoded` the last one's at the batch's `first_subwords`."""
        # Frozen layers have nothing to regularize, and dropout's random numbers are not free.
        hidden = self.embeddings([batch["ids"], batch["positions"]], training=training and self.blocks[0].trainable)
        stages = {"embeddings": hidden}
        for block in self.blocks:
            hidden = block([hidden, batch["grid"], batch["cells"]], training=training and block.trainable)
            stages[block.name] = ops.cast(hidden, self.dtype)
        return {**stages, "encoded": ops.cast(ops.take(hidden, batch["first_subwords"], axis=0), self.dtype)}

    def rise_and_fall(self, done: float) -> float:
        warmup = self.config.warmup
        return done / warmup if done < warmup else (1 - done) / (1 - warmup)
