"""Named arrays in a safetensors file, with JSON notes in its header."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from csw_ner.errors import InputError
from csw_ner.storage.atomic import atomic_file
from csw_ner.storage.lines import StrPath


def save_arrays(path: StrPath, arrays: Mapping[str, np.ndarray], notes: Any = None) -> None:
    # safetensors writes an array's memory as it lies, so a transposed view would come back scrambled.
    in_order = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic_file(path) as draft:
        draft.touch()
        usual_mode = draft.stat().st_mode
        try:
            save_file(in_order, draft, metadata={"format": "pt"} if notes is None else {"notes": json.dumps(notes)})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        draft.chmod(usual_mode)  # safetensors leaves the file readable by its owner alone


def load_arrays(path: StrPath) -> tuple[dict[str, np.ndarray], Any]:
    try:
        with safe_open(Path(path), framework="numpy") as file:
            notes = json.loads((file.metadata() or {}).get("notes", "null"))
            return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise InputError(f"Cannot read {path} as safetensors: {error}") from error
