"""The members' own scores, averaged by their `weight`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np

from csw_ner.crf.decoding import Chain
from csw_ner.decoders.base import Decoder
from csw_ner.features.inputs import Inputs
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.member import Member


@dataclass(frozen=True, kw_only=True)
class NetworkDecoder(Decoder):
    learns = False

    shares: Sequence[float]

    @classmethod
    def of(cls, members: Sequence[Member]) -> Self:
        weights = np.array([member.config.weight for member in members])
        shares = weights / weights.sum()
        chain = Chain.weighted([member.chain() for member in members], shares)
        return cls(labels=members[0].labels, chain=chain, shares=shares.tolist())

    @classmethod
    def fit(cls, members: Sequence[Member], train: Inputs, keys: Any) -> Self:
        return cls.of(members)

    @classmethod
    def load(cls, members: Sequence[Member], saved: SavedFolder) -> Self:
        return cls.of(members)

    def save(self, folder: Path) -> None:
        """It has no weights of its own."""

    def scores(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        return reduce(np.add, (share * output for share, output in zip(self.shares, outputs)))

    def over(self, members: Sequence[Member]) -> Self:
        return replace(self, chain=self.of(members).chain)
