"""A published transformer, in a folder or on the Hugging Face hub, and its weight files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.errors import InputError
from csw_ner.files.arrays import check_finite, check_shape, map_arrays, without_wrappers
from csw_ner.files.hashing import hash_file, hash_value
from csw_ner.files.lines import read_json
from csw_ner.networks.encoders.architectures import Encoder, encoder_of
from csw_ner.networks.encoders.subwords import Subwords, find_tokenizer
from csw_ner.resources.hub import CONFIG, Repository

_UNUSED_IN_TAGGING = re.compile(r"pooler\.|cls\.|lm_head\.|vocab_|embeddings\.(position|token_type)_ids")


@dataclass(frozen=True)
class Pretrained:
    """Its weights are fetched on first use, so an architecture that is not supported is refused before that."""

    repository: Repository
    settings: dict[str, Any]
    encoder: Encoder

    @classmethod
    def find(cls, source: str) -> "Pretrained":
        """Find the encoder in a folder, or as `NAME` or `NAME@REVISION` on the hub."""
        repository = Repository.find(source, CONFIG)
        settings = read_json(repository.file(CONFIG) or Path(CONFIG))
        return cls(repository, settings, encoder_of(settings, repository))

    def fingerprint(self) -> str:
        contents = [self.encoder.settings(), self.settings.get("id2label"), self.subwords.to_json()]
        return hash_value([*contents, *map(hash_file, self._weight_files)])

    @cached_property
    def subwords(self) -> Subwords:
        # A commit never changes, but a folder may.
        read = _subwords if self.repository.revision else _subwords.__wrapped__
        return read(self.repository, self.encoder.word_prefix)

    def arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the encoder's weights, under our names and in Keras's layout, one at a time to spare memory."""
        for name, shape in self.encoder.weight_shapes().items():
            key = self.encoder.published_name(name)
            yield name, self.weight(key, shape[::-1]).T if name.endswith("kernel") else self.weight(key, shape)

    def language_head(self) -> dict[str, np.ndarray]:
        """Return the weights that predict a masked subword.

        Their last kernel is the embedding table, so it is not here.
        """
        (dense, norm, output), width = self.encoder.language_head, self.encoder.hidden_size
        if f"{dense}.weight" not in self._weights:
            raise InputError(f"{self.repository} has no masked-language head, so its pretraining cannot be continued.")
        if self.subwords.mask is None:
            raise InputError(
                f"{self.repository} has no <mask> or [MASK] subword, so its pretraining cannot be continued."
            )
        return {
            "transform/kernel": self.weight(f"{dense}.weight", (width, width)).T,
            "transform/bias": self.weight(f"{dense}.bias", (width,)),
            "transform_norm/gamma": self.weight(f"{norm}.weight", (width,)),
            "transform_norm/beta": self.weight(f"{norm}.bias", (width,)),
            "subword_bias": self.weight(f"{output}.bias", (self.encoder.vocab_size,)),
        }

    def weight(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        """Return a weight in float32, by its name in `transformers`."""
        if key not in self._weights:
            raise InputError(f"{self.repository} lacks the weight {key}.")
        check_shape(key, self._weights[key], shape)
        check_finite(f"{key} of {self.repository}", self._weights[key])
        return self._weights[key].astype(np.float32, copy=False)

    def weights_beside_encoder(self) -> list[str]:
        """Return the names of its other weights, leaving out those that `transformers` ignores when it tags."""
        own = set(map(self.encoder.published_name, self.encoder.weight_shapes()))
        return sorted(key for key in self._weights if key not in own and not _UNUSED_IN_TAGGING.match(key))

    @cached_property
    def _weight_files(self) -> list[Path]:
        return find_weight_files(self.repository)

    @cached_property
    def _weights(self) -> dict[str, np.ndarray]:
        def plain(key: str) -> str:
            key = without_wrappers(key).removeprefix(f"{self.encoder.body_prefix}.")
            return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")

        return {plain(key): array for file in self._weight_files for key, array in read_weights(file).items()}


@lru_cache(maxsize=1)
def _subwords(repository: Repository, word_prefix: str) -> Subwords:
    """Read a tokenizer once. XLM-R's takes a second and 300 MB, and a run asks for it several times."""
    return Subwords(find_tokenizer(repository), word_prefix)


_NAMES = ("model.safetensors", "pytorch_model.bin")


def find_weight_files(repository: Repository) -> list[Path]:
    for name in _NAMES:
        if whole := repository.file(name):
            return [whole]
        if index := repository.file(f"{name}.index.json"):
            shards = {
                shard: repository.file(Path(shard).name) for shard in read_json(index).get("weight_map", {}).values()
            }
            if missing := [shard for shard, file in shards.items() if file is None]:
                raise repository.lacks(missing[0], f"{index.name} lists it, so copy the model again, whole.")
            return [file for file in shards.values() if file]
    raise repository.lacks(" or ".join(_NAMES), "Convert weights of any other kind with transformers.")


def read_weights(file: Path) -> dict[str, np.ndarray]:
    if file.suffix != ".bin":
        return map_arrays(file)
    try:
        import torch
    except ImportError as error:
        raise InputError(f'Only torch reads {file}. In the checkout: pip install ".[torch]"') from error
    try:
        # `weights_only` lets the pickle hold tensors and nothing that runs.
        tensors = torch.load(file, map_location="cpu", weights_only=True)
        return {name: tensor.float().numpy() for name, tensor in tensors.items()}
    except Exception as error:  # torch raises from several unrelated families
        raise InputError(f"Cannot read {file} as PyTorch weights: {error!s:.200}") from error
