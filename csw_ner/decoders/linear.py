"""What fitted decoders share: a linear layer over the members' outputs, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from csw_ner.crf.decoding import Chain
from csw_ner.decoders.base import Decoder
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.manifest import SavedFolder
from csw_ner.networks.member import Member

Combination = Literal["average", "concatenate"]
_FILE = "crf.safetensors"


@dataclass(frozen=True, kw_only=True)
class LinearDecoder(Decoder):
    combine: Combination
    weights: np.ndarray
    bias: np.ndarray

    def scores(self, outputs: Sequence[np.ndarray]) -> np.ndarray:
        return combine_members(outputs, self.combine) @ self.weights + self.bias

    def save(self, folder: Path) -> None:
        arrays = {"weights": self.weights, "bias": self.bias, **vars(self.chain)}
        save_arrays(folder / _FILE, arrays, {"combine": self.combine})

    @classmethod
    def load(cls, members: Sequence[Member], saved: SavedFolder) -> Self:
        arrays, notes = load_arrays(saved.file(_FILE))
        chain = Chain(arrays.pop("transitions"), arrays.pop("start"), arrays.pop("end"))
        return cls(
            labels=members[0].labels,
            chain=chain,
            combine=notes["combine"],
            weights=arrays["weights"],
            bias=arrays["bias"],
        )


def combine_members(outputs: Sequence[np.ndarray], how: Combination) -> np.ndarray:
    if how == "concatenate":
        return np.concatenate(outputs, axis=1)
    return sum(outputs[1:], outputs[0]) / len(outputs)
