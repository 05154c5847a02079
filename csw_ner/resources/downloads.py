"""Downloads that resume, outlast a rate limit, and keep nothing whose checksum is wrong."""

import errno
import logging
import shutil
from http import HTTPStatus
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from csw_ner.errors import InputError
from csw_ner.files.atomic import atomic_file
from csw_ner.files.hashing import Finder, hash_file
from csw_ner.progress import progress_bar
from csw_ner.resources.cache import MOVING_THE_CACHE, cache_folder
from csw_ner.resources.catalogue import catalogue, locate

logger = logging.getLogger(__name__)

_PASSING_FAULTS = (429, 500, 502, 503, 504)
_BACKOFF_SECONDS = 1.0


def download_resource(name: str, mirror: str | None, copies: Finder | None = None) -> Path:
    """Download a resource into the cache.

    A mirror serves `MIRROR/NAME/FILE`. A copy is known by its name and its hash.
    """
    entry = catalogue()[name]
    for file, sha256 in entry.get("files", {}).items():
        base = f"{mirror.rstrip('/')}/{name}" if mirror else entry["url"]
        url = f"{base}/{file}" if mirror else entry.get("urls", {}).get(file, f"{base}/{file}")
        target = cache_folder() / name / file
        namesakes = (f for f in (copies.files if copies else ()) if f.name == file)
        if not target.exists() and (copy := next((f for f in namesakes if hash_file(f) == sha256), None)):
            with atomic_file(target) as draft:
                shutil.copyfile(copy, draft)
        download(url, target, sha256)
    return locate(name)


class _PatientRetry(Retry):
    """Waits as a server's Retry-After says, or else ever longer, and says so. GitHub limits its rate with 403 too."""

    RETRY_AFTER_STATUS_CODES = frozenset({403, 429, 503})

    def sleep(self, response: Any = None) -> None:
        if response is not None:
            seconds = self.get_retry_after(response) or self.get_backoff_time()
            logger.info("The server answered %d. Trying again in %.0f s.", response.status, seconds)
        super().sleep(response)


def download(url: str, target: Path, sha256: str) -> None:
    """Get `url` into `target`, unless it is there already. A file with another checksum is not kept."""
    if target.exists() and hash_file(target) == sha256:
        return
    partial = target.with_name(target.name + ".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _append_rest(url, partial)
    except (OSError, ValueError) as error:  # the errors of requests are among these
        raise InputError(f"Cannot download {url}: {error}. {_remedy(error, partial)}") from error
    if (found := hash_file(partial)) != sha256:
        partial.unlink()
        raise InputError(f"{url} has SHA-256 {found}, not the expected {sha256}. It was not kept.")
    partial.replace(target)


def _remedy(error: Exception, partial: Path) -> str:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR):
        return MOVING_THE_CACHE
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in _PASSING_FAULTS:
        return "The server is busy. Run the same command again later, and it goes on where it stopped."
    if status is None and partial.exists():
        return "Run the same command again to resume."
    return "Name a server that has it with --mirror URL, or a folder that has a copy with --from FOLDER."


def _append_rest(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
    retry = _PatientRetry(
        8, connect=1, other=0, status_forcelist=_PASSING_FAULTS, backoff_factor=_BACKOFF_SECONDS, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        response = session.get(url, headers=headers, stream=True, timeout=60)
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to get
        response.raise_for_status()
        mode = "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        promised = int(response.headers.get("Content-Length", 0)) or None
        with partial.open(mode) as out, progress_bar(url, promised) as advance:
            for chunk in response.iter_content(1 << 16):
                advance(out.write(chunk))
