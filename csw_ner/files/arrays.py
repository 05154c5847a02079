"""Named arrays in a safetensors file, with JSON notes in its header."""

import json
import math
import mmap
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from csw_ner.errors import InputError
from csw_ner.files.atomic import atomic_file
from csw_ner.files.hashing import hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import note_input

_TYPES = {"F64": "f8", "F32": "f4", "F16": "f2", "BF16": ml_dtypes.bfloat16, "I64": "i8", "I32": "i4", "I8": "i1"}
_OTHER_TYPES = {"I16": "i2", "U64": "u8", "U32": "u4", "U16": "u2", "U8": "u1", "BOOL": "?"}
_TYPE_NAMES = {np.dtype(kind): name for name, kind in (_TYPES | _OTHER_TYPES).items()}
_HEADER_SIZE_BYTES = 8
_BYTES_AT_ONCE = 2**25
_MOST_VALUES_TO_CHECK = 20_000_000


class Place(NamedTuple):
    """Where an array lies in its file."""

    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def save_arrays(path: StrPath, arrays: Mapping[str, np.ndarray], notes: Any = None) -> None:
    """Write the arrays in pieces. safetensors' own writer would bring all of a mapped table into memory."""
    # The widest types come first, so that every array is aligned.
    names, end = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name)), 0
    header: dict[str, Any] = {"__metadata__": {"format": "pt"} if notes is None else {"notes": json.dumps(notes)}}
    for name in names:
        array, start, end = arrays[name], end, end + arrays[name].nbytes
        header[name] = {"dtype": _TYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _HEADER_SIZE_BYTES)
    with atomic_file(path) as draft, draft.open("wb") as file:
        file.write(len(text).to_bytes(_HEADER_SIZE_BYTES, "little") + text)
        for name in names:
            content = np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8)
            for start in range(0, len(content), _BYTES_AT_ONCE):
                file.write(content[start : start + _BYTES_AT_ONCE].data)
                _drop_mapped_pages(content)


def _drop_mapped_pages(array: Any) -> None:
    while isinstance(array, np.ndarray):
        array = array.base
    if isinstance(array, mmap.mmap) and hasattr(array, "madvise"):
        array.madvise(mmap.MADV_DONTNEED)


def load_arrays(path: StrPath) -> tuple[dict[str, np.ndarray], Any]:
    note_input(Path(path))
    try:
        with safe_open(Path(path), framework="numpy") as file:
            notes = json.loads((file.metadata() or {}).get("notes", "null"))
            return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
    except (SafetensorError, OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path} as safetensors: {error}") from error


def array_places(path: Path) -> dict[str, Place]:
    """Return where each array of numbers lies in the file.

    safetensors checks the header, but does not tell its offsets.
    """
    try:
        with safe_open(path, framework="numpy"), path.open("rb") as stream:
            header = json.loads(stream.read(int.from_bytes(stream.read(_HEADER_SIZE_BYTES), "little")))
            start = stream.tell()
    except (SafetensorError, OSError) as error:
        raise InputError(f"Cannot read {path} as safetensors: {error}") from error
    return {
        name: Place(start + entry["data_offsets"][0], tuple(entry["shape"]), np.dtype(_TYPES[entry["dtype"]]))
        for name, entry in header.items()
        if entry.get("dtype") in _TYPES
    }


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Map the arrays, read-only. Only the parts that are used are read, and processes share them."""
    places = array_places(path)
    content = np.memmap(path, np.uint8, "r")
    return {name: np.ndarray(place.shape, place.dtype, content, place.offset) for name, place in places.items()}


def check_weights(shapes: Mapping[str, tuple[int, ...]], arrays: Mapping[str, np.ndarray]) -> None:
    """Refuse arrays that are not exactly the weights wanted."""
    for fault, names in (("missing", shapes.keys() - arrays), ("unmapped", arrays.keys() - shapes)):
        if names:
            raise InputError(f"{len(names)} weights are {fault}: {', '.join(sorted(names)[:5])}")
    for name, shape in shapes.items():
        check_shape(name, arrays[name], shape)


def check_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise InputError(f"The weight {name} has the shape {array.shape}, not {shape}.")


def check_finite(name: str, array: np.ndarray) -> None:
    """Refuse NaN and infinity. A huge table stays unread in its file, and a fault in it shows when its row is used."""
    if array.size < _MOST_VALUES_TO_CHECK and not np.isfinite(array).all():
        raise InputError(
            f"The weight {name} holds NaN or infinity, so its training diverged. Use an earlier checkpoint."
        )


def without_wrappers(name: str) -> str:
    """Take off the prefixes that `torch.compile` and `DataParallel` put on the names of a state dict."""
    return re.sub(r"^(_orig_mod\.|module\.)+", "", name)


def hash_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    return hash_value({name: [a.shape, a.dtype.name, _digest(a)] for name, a in arrays.items()})


def _digest(array: np.ndarray) -> str:
    return sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).hexdigest()
