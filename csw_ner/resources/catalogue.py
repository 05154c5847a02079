"""Public resources by name: downloading them into the cache, and finding them there."""

import errno
import http.client
import logging
import shutil
import tomllib
import urllib.error
import urllib.request
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.atomic import atomic_file
from csw_ner.files.hashing import Finder, hash_file
from csw_ner.progress import progress_bar
from csw_ner.resources.cache import MOVING_THE_CACHE, cache_folder

logger = logging.getLogger(__name__)


def download(url: str, target: Path, sha256: str | None) -> None:
    """Get `url` into `target`, unless it is there already. With no `sha256`, report the one that came."""
    if target.exists() and sha256 in (None, hash_file(target)):
        return
    partial = target.with_name(target.name + ".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _append_rest(url, partial)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"Cannot download {url}: {error}. {_remedy(error, partial)}") from error
    found = hash_file(partial)
    if sha256 is None:
        logger.warning("%s has no known checksum. The copy that came has SHA-256 %s.", url, found)
    elif found != sha256:
        partial.unlink()
        raise InputError(f"{url} has SHA-256 {found}, not the expected {sha256}. It was not kept.")
    partial.replace(target)


def _remedy(error: Exception, partial: Path) -> str:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR):
        return MOVING_THE_CACHE
    is_refused = isinstance(error, urllib.error.HTTPError) and error.code < HTTPStatus.INTERNAL_SERVER_ERROR
    if not is_refused and partial.exists():
        return "Run the same command again to resume."
    return "Name a server that has it with --mirror URL, or a folder that has a copy with --from FOLDER."


def _append_rest(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        response = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to get
        raise
    resumed = response.status == HTTPStatus.PARTIAL_CONTENT
    promised = int(response.headers.get("Content-Length", 0))
    received = 0
    with response, partial.open("ab" if resumed else "wb") as out, progress_bar(url, promised or None) as advance:
        while chunk := response.read(1 << 16):
            received += out.write(chunk)
            advance(len(chunk))
    if received < promised:
        raise ConnectionError(f"the connection closed after {received:,} of {promised:,} bytes")


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))


def download_resource(name: str, mirror: str | None, copies: Finder | None = None) -> Path:
    """Download a resource into the cache.

    A mirror serves `MIRROR/NAME/FILE`. A copy is known by its name and, if we have it, its hash.
    """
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
    """Return the path of a resource's name, or of a local copy. `key` is the recipe key that asked for it."""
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
