"""Keeping the paths of the user's machine out of a model that they may share."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from csw_ner.fetching.hub import HUB_PREFIX

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?")
_TYPE_OF_A_LIST = re.compile(r"\w[\w.-]*=")


def without_paths(value: Any, key: str = "") -> Any:
    """A recipe's fields, or one of them, with the last name of each path in its place."""
    if isinstance(value, dict):
        return {name: without_paths(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item, key) for item in value]
    if not isinstance(value, str) or not re.search(r"[/\\]", value) or value.startswith(HUB_PREFIX):
        return value
    if key == "encoder" and _HUB_NAME.fullmatch(value) and not Path(value).exists():
        return value
    typed = _TYPE_OF_A_LIST.match(value) if key == "gazetteers" else None
    return (typed[0] if typed else "") + (PureWindowsPath(value).name or ".")  # which splits at either slash
