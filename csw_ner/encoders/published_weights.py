"""A published checkpoint's weights: safetensors or PyTorch's own files, whole or in shards."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.errors import InputError
from csw_ner.fetching.hub import Repository
from csw_ner.files.arrays import map_arrays
from csw_ner.files.protection import note_input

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


def read_json(file: Path) -> dict[str, Any]:
    note_input(file)
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{file} is not a JSON object: {error}") from error
