"""Published encoders: finding their files, and reading them with no torch."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csw_ner.encoders.architectures import encoder_of
from csw_ner.encoders.base import Encoder
from csw_ner.encoders.subwords import Subwords
from csw_ner.errors import InputError
from csw_ner.storage.arrays import check_shape, map_arrays
from csw_ner.storage.hashing import hash_file, hash_value

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class Pretrained:
    encoder: Encoder
    tokenizer: Path
    weights: Path

    @classmethod
    def find(cls, name: str) -> "Pretrained":
        """A folder, or a name on the Hugging Face hub. An unsupported one is refused before its weights are fetched."""
        encoder = encoder_of(json.loads(_file(name, _FILES[0]).read_bytes()), name)
        return cls(encoder, _file(name, _FILES[1]), _file(name, _FILES[2]))

    def fingerprint(self) -> str:
        return hash_value([self.encoder.settings(), hash_file(self.tokenizer), hash_file(self.weights)])

    def subwords(self) -> Subwords:
        return Subwords.load(self.tokenizer, self.encoder.word_prefix)

    def arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        """The encoder's weights, under our names and in Keras's layout, one at a time to spare memory."""
        published = {self._plain(key): array for key, array in map_arrays(self.weights).items()}
        for name, shape in self.encoder.weight_shapes().items():
            key = self.encoder.published_name(name)
            if key not in published:
                raise InputError(f"{self.weights} lacks the weight {key}.")
            array = published[key].T if name.endswith("kernel") else published[key]
            check_shape(key, array, shape)
            yield name, array.astype(np.float32, copy=False)

    def _plain(self, key: str) -> str:
        key = key.removeprefix(f"{self.encoder.body_prefix}.")
        return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _file(encoder: str, name: str) -> Path:
    if Path(encoder).is_dir():
        if not (Path(encoder) / name).is_file():
            raise InputError(f"The encoder's folder {encoder} lacks {name}. It needs {', '.join(_FILES)}.")
        return Path(encoder) / name
    import huggingface_hub

    try:
        return Path(huggingface_hub.hf_hub_download(encoder, name))
    except Exception as error:  # the hub client raises from several unrelated families
        raise InputError(
            f"The encoder '{encoder}' is not a folder, and its {name} cannot be had from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, or give a folder with --set members.encoder=PATH."
        ) from error
