"""Public resources by name, and where they lie once fetched."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.resources.cache import cache_folder


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))


def locate(resource: str, key: str | None = None) -> Path:
    """Return the path of a resource's name, or of a local copy. `key` is the recipe key that asked for it."""
    if resource not in catalogue():
        if not Path(resource).exists():
            raise InputError(f"{key + ': ' if key else ''}{resource} does not exist.")
        return Path(resource)
    if bundled := catalogue()[resource].get("bundled"):
        return Path(__file__).parent / bundled
    folder = cache_folder() / resource
    files = [folder / file for file in catalogue()[resource].get("files", ())]
    if not all(path.exists() for path in [folder, *files]):
        local = f"\n  or point at a local copy: --set {key}=PATH" if key else ""
        raise InputError(f"The resource '{resource}' is missing. Get it with: csw-ner fetch {resource}{local}")
    return files[0] if len(files) == 1 else folder


def locate_all(wanted: dict[str, str]) -> list[Path]:
    """Locate a resource for each recipe key, with one error for all that are missing."""
    paths, faults = [], []
    for key, resource in wanted.items():
        try:
            paths.append(locate(resource, key))
        except InputError as error:
            faults.append(str(error))
    if len(faults) > 1:
        faults.append("`csw-ner fetch RECIPE` gets all that a recipe needs.")
    if faults:
        raise InputError("\n".join(faults))
    return paths
