"""Hashes of code, so that no cached result outlives the code that made it."""

import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from csw_ner.files.hashing import hash_file, hash_value
from csw_ner.runtime import describe_setup

PACKAGE = Path(__file__).parent.parent
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@cache
def hash_package() -> str:
    return hash_value([hash_file(file) for file in sorted(PACKAGE.rglob("*.py"))])


def describe_setup_and_code() -> dict[str, Any]:
    """Return `describe_setup`, with the hash of this package's source."""

    return describe_setup() | {"code": hash_package()}


def hash_code(own: object) -> str:
    """Hash a user's class or function, with the functions, classes and constants of theirs that it uses.

    It reads the compiled code, since a notebook has no file, and an edit elsewhere in a script should change nothing.
    """
    return hash_value(list(_parts(own, set())))


def _parts(item: object, seen: set[int]) -> Iterator[str]:
    if isinstance(item, str | bytes | int | float | None):
        yield repr(item)
    elif isinstance(item, set | frozenset):
        yield from sorted(part for value in item for part in _parts(value, set()))
    elif isinstance(item, np.ndarray):
        yield sha256(item.tobytes()).hexdigest()
    elif id(item) not in seen:
        seen.add(id(item))
        for inner in _contents(item):
            yield from _parts(inner, seen)


def _contents(item: object) -> Iterable[object]:
    if isinstance(item, list | tuple):
        return item
    if isinstance(item, dict):
        return [*item, *item.values()]
    if isinstance(item, partial):
        return item.func, item.args, item.keywords
    if isinstance(item, CodeType):
        return item.co_code, item.co_consts, item.co_names
    if isinstance(item, property | staticmethod | classmethod):
        return [item.fget if isinstance(item, property) else item.__func__]
    if not isinstance(item, type | FunctionType) or _is_from_a_library(item):
        return ()
    if isinstance(item, type):
        return [*item.__bases__, *(value for name, value in vars(item).items() if name[:2] != "__" or callable(value))]
    function = inspect.unwrap(item)
    named = [function.__globals__.get(name) for name in _names_in(function.__code__)]
    return [
        function.__code__,
        function.__defaults__,
        *named,
        *(cell.cell_contents for cell in function.__closure__ or ()),
    ]


def _names_in(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for nested in inner for name in _names_in(nested))]


def _is_from_a_library(item: type | FunctionType) -> bool:
    file = getattr(sys.modules.get(item.__module__), "__file__", None) or ""
    return item.__module__ == "builtins" or file.startswith((*_LIBRARIES, f"{PACKAGE}{os.sep}"))
