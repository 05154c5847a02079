"""A download that resumes, and that keeps nothing whose checksum is wrong."""

import errno
import http.client
import logging
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.fetching.cache import MOVING_THE_CACHE
from csw_ner.files.hashing import hash_file
from csw_ner.progress import progress_bar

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
