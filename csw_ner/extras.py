"""Libraries that only some features need."""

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
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f'{feature} needs the {extra} extra. In the checkout: pip install ".[{extra}]"')
