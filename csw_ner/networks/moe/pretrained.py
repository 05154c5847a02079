"""Published encoders: finding their files, and reading them with no torch."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, which some checkpoints are saved in)
import numpy as np
from safetensors import SafetensorError, safe_open

from csw_ner.errors import InputError

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_SERVED = {"model_type": ("xlm-roberta", "bert"), "hidden_act": ("gelu",), "position_embedding_type": ("absolute",)}
_DEFAULTS = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "layer_norm_eps": 1e-12,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "type_vocab_size": 2,
    "pad_token_id": 1,
}
_SIZES = "vocab_size hidden_size intermediate_size num_attention_heads num_hidden_layers max_position_embeddings"

_EMBEDDING_NAMES = {
    "subwords": "word_embeddings.weight",
    "positions": "position_embeddings.weight",
    "segments": "token_type_embeddings.weight",
    "norm/gamma": "LayerNorm.weight",
    "norm/beta": "LayerNorm.bias",
}
_BLOCK_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "attention_output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "inner": "intermediate.dense",
    "outer": "output.dense",
    "output_norm": "output.LayerNorm",
}
_LEAF_NAMES = {"kernel": "weight", "gamma": "weight", "bias": "bias", "beta": "bias"}


@dataclass(frozen=True)
class Pretrained:
    """An encoder's settings, under the names of `transformers`, and its files."""

    settings: dict[str, Any]
    tokenizer: Path
    weights: Path

    @classmethod
    def find(cls, encoder: str) -> "Pretrained":
        """A folder, or a name on the Hugging Face hub. An unserved one is refused before its weights are fetched."""
        settings = _read_settings(_file(encoder, _FILES[0]), encoder)
        return cls(settings, _file(encoder, _FILES[1]), _file(encoder, _FILES[2]))

    def arrays(self, names: list[str]) -> Iterator[np.ndarray]:
        """The published weights for our `names`, in Keras's layout, one at a time to spare memory."""
        try:
            with safe_open(self.weights, framework="numpy") as file:
                keys = {_without_legacy_names(key): key for key in file.keys()}  # noqa: SIM118
                for name in names:
                    if published_name(name) not in keys:
                        raise InputError(f"{self.weights} lacks the weight {published_name(name)}.")
                    array = file.get_tensor(keys[published_name(name)]).astype(np.float32, copy=False)
                    yield array.T if name.endswith("kernel") else array
        except SafetensorError as error:
            raise InputError(f"Cannot read {self.weights}: {error}") from error


def published_name(name: str) -> str:
    """What `transformers` calls one of our encoder's weights."""
    layer, _, rest = name.partition("/")
    if layer == "embeddings":
        return f"embeddings.{_EMBEDDING_NAMES[rest]}"
    part, leaf = rest.split("/")
    return f"encoder.layer.{layer.removeprefix('layer_')}.{_BLOCK_NAMES[part]}.{_LEAF_NAMES[leaf]}"


def first_position(settings: dict[str, Any]) -> int:
    """XLM-R numbers its positions from just past the padding id, and BERT from 0."""
    return int(settings["pad_token_id"]) + 1 if settings["model_type"] == "xlm-roberta" else 0


def _without_legacy_names(key: str) -> str:
    key = key.removeprefix("roberta.").removeprefix("bert.")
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


def _read_settings(path: Path, encoder: str) -> dict[str, Any]:
    try:
        published = {**_DEFAULTS, **json.loads(path.read_bytes())}
        for key, served in _SERVED.items():
            if published[key] not in served:
                raise InputError(f"The encoder {encoder} has {key} '{published[key]}'. Served: {', '.join(served)}.")
        return {key: published[key] for key in [*_SERVED, *_DEFAULTS, *_SIZES.split()]}
    except (json.JSONDecodeError, TypeError, KeyError) as error:
        raise InputError(f"{path} is not an encoder's configuration ({error!r}).") from error
