"""A TOML file that stands for a data file, and holds the options that it is read with."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import StrPath, read_toml

_KIND_NAMES: dict[type, str] = {str: "a string", list: "a list of strings", dict: "a table of strings"}


def is_description(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".toml"


def read_description(path: StrPath, kinds: Mapping[str, tuple[type, ...]]) -> tuple[Path, dict[str, Any]]:
    """The file that it names, from its own folder, and its other keys. `kinds` gives what each of those may be."""
    table = read_toml(path)
    if not isinstance(file := table.pop("file", None), str) or is_description(file):
        raise InputError(f'{path} must name the file that it describes, as in file = "tweets.conll".')
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{path}: unknown key '{key}'. {did_you_mean(key, kinds)}")
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if not isinstance(value, kinds[key]) or not all(isinstance(part, str) for part in parts):
            raise InputError(f"{path}: {key} must be {' or '.join(_KIND_NAMES[kind] for kind in kinds[key])}.")
    return Path(path).parent / file, table
