"""A model's files, in a folder or on the Hugging Face hub, and how a saved recipe names them without a path."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.protection import note_input

HUB_PREFIX = "hf:"
CONFIG = "config.json"
_COMMIT = re.compile(r"[0-9a-f]{40}")
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None = None
    """The commit that all its files come from. A folder has none."""

    @classmethod
    def find(cls, source: str, *markers: str) -> "Repository":
        """Return a folder, or `NAME` or `NAME@REVISION` on the hub, that has one of the files `markers`."""
        name, _, revision = source.removeprefix(HUB_PREFIX).partition("@")
        asked = cls(source) if Path(source).is_dir() else cls(name, revision or "main")
        for marker in markers:
            if file := asked.file(marker):
                # The client keeps each commit's files in a folder of that name.
                found = replace(asked, revision=asked.revision and file.parent.name)
                vars(found).update({key: value for key, value in vars(asked).items() if key == "_outage"})
                return found
        raise asked.lacks(" or ".join(markers), "Check the name.")

    def file(self, name: str) -> Path | None:
        if self.revision is None:
            note_input(path := Path(self.name) / name)
            return path if path.is_file() else None
        try:
            return self._download(name, self.revision)
        except ImportError as error:
            raise InputError(
                "Models on the Hugging Face hub need another package: pip install huggingface_hub"
            ) from error
        except Exception as error:  # the hub client raises from several unrelated families
            if type(error).__name__ == "GatedRepoError":
                remedy = f"Accept its terms at https://huggingface.co/{self.name}, then run: hf auth login"
            else:
                remedy = "Check the name, log in if it is private, or give the path of a copy."
            raise InputError(
                f"'{self.name}' is not a folder, and its {name} cannot be had from the Hugging Face hub "
                f"({type(error).__name__}). {remedy}"
            ) from error

    def lacks(self, what: str, remedy: str) -> InputError:
        """Return the error for a file that was not found, which may only be out of reach."""
        if outage := vars(self).get("_outage"):
            return InputError(
                f"'{self.name}' is not a folder, its {what} is not in the cache, and the Hugging Face hub cannot be "
                f"reached ({outage}). Try again when it can, or give the path of a copy."
            )
        return InputError(f"{self} lacks {what}. {remedy}")

    def __str__(self) -> str:
        return self.name if self.revision is None else f"{self.name}@{self.revision}"

    def _download(self, name: str, revision: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        # The cache also knows which files a commit lacks, and a commit never changes.
        kept = try_to_load_from_cache(self.name, name, revision=revision)
        if (kept is not None and _COMMIT.fullmatch(revision)) or self._outage:
            return Path(kept) if isinstance(kept, str) else None
        try:
            return Path(hf_hub_download(self.name, name, revision=revision))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.LocalEntryNotFoundError as error:
            # A mirror's 404 lacks the hub's error code, and the client takes it for a failed connection.
            if _status_of(error.__cause__) == HTTPStatus.NOT_FOUND:
                return None
            raise

    @cached_property
    def _outage(self) -> str:
        """The reason why the hub does not answer, if it does not.

        Asked once, since each download would retry for long.
        """
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(self.name, CONFIG, revision=self.revision)
        try:
            get_hf_file_metadata(url, timeout=_PATIENCE_SECONDS)
        except Exception as error:
            status = _status_of(error)
            if status is None or status >= HTTPStatus.TOO_MANY_REQUESTS:
                return f"HTTP {status}" if status else type(error).__name__
        return ""


def _status_of(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?")
_TYPE_OF_A_LIST = re.compile(r"\w[\w.-]*=")


def without_paths(value: Any, key: str = "") -> Any:
    """Return a recipe's fields, or one of them, with the last name of each path in its place."""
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
