"""The exception that means "the user can fix this", and the messages that many places share."""

import difflib
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec


class InputError(ValueError):
    """A fault in a file, an option or a recipe. The message names the cause and, if there is one, the fix.

    Example:
        with contextlib.suppress(csw_ner.InputError):
            csw_ner.read_corpus("missing.conll")
    """


class WriteError(InputError):
    """A place cannot be written to, as when its disk is full."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence to end an error with: the nearest known word, or else all of them."""
    choices = sorted(known)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


_MODULES = {
    "parquet": ["pyarrow"],
    "serve": ["fastapi", "uvicorn"],
    "spark": ["pyspark", "pyarrow", "pandas"],
    "tensorboard": ["tensorboard"],
    "torch": ["torch", "transformers"],
}


def require(extra: str, feature: str) -> None:
    with suppress(ImportError):  # which an import hook may raise
        if all(map(find_spec, _MODULES[extra])):
            return
    raise InputError(f'{feature} needs the {extra} extra. In the checkout: pip install ".[{extra}]"')
