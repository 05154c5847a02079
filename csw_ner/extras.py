"""Libraries that only some features need."""

from contextlib import suppress
from importlib.util import find_spec

from csw_ner.errors import InputError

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
