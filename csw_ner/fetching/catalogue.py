"""Public resources by name: where they come from, and where they lie once fetched."""

import shutil
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.fetching.cache import cache_folder
from csw_ner.fetching.downloads import download
from csw_ner.files.atomic import atomic_file
from csw_ner.files.hashing import hash_file
from csw_ner.files.stamps import Finder


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))


def download_resource(name: str, mirror: str | None, copies: Finder | None = None) -> Path:
    """Into the cache. A mirror serves `MIRROR/NAME/FILE`. A copy is known by its name and, if we have it, its hash."""
    entry = catalogue()[name]
    base = f"{mirror.rstrip('/')}/{name}" if mirror else entry["url"]
    for file, sha256 in entry["files"].items():
        url = f"{base}/{file}" if mirror else entry.get("urls", {}).get(file, f"{base}/{file}")
        target = cache_folder() / name / file
        namesakes = (f for f in (copies.files if copies else ()) if f.name == file or (not sha256 and f.stem == name))
        if not target.exists() and (copy := next((f for f in namesakes if sha256 in ("", hash_file(f))), None)):
            with atomic_file(target) as draft:
                shutil.copyfile(copy, draft)
        download(url, target, sha256 or None)
    return locate(name)


def locate(resource: str, key: str | None = None) -> Path:
    """The path of a resource's name, or of a local copy. `key` is the recipe key that asked for it."""
    if resource not in catalogue():
        if not Path(resource).exists():
            raise InputError(f"{key + ': ' if key else ''}{resource} does not exist.")
        return Path(resource)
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
