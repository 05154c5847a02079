"""A model's files, in a folder or on the Hugging Face hub."""

from dataclasses import dataclass
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.storage.hashing import MANIFEST

HUB_PREFIX = "hf:"
CONFIG = "config.json"


@dataclass(frozen=True)
class Repository:
    name: str
    revision: str | None = None
    """The commit that all its files come from. A folder has none."""

    @classmethod
    def find(cls, source: str, *markers: str) -> "Repository":
        """A folder, or `NAME` or `NAME@REVISION` on the hub, that has one of the files `markers`."""
        if Path(source).is_dir():
            if not any((Path(source) / marker).is_file() for marker in markers):
                raise InputError(f"The folder {source} lacks {' or '.join(markers)}, so it holds no model.")
            return cls(source)
        name, _, revision = source.removeprefix(HUB_PREFIX).partition("@")
        for marker in markers:
            if file := _download(name, marker, revision or None):
                return cls(name, file.parent.name)  # the client keeps each commit's files in a folder of that name
        raise InputError(f"{name} on the Hugging Face hub lacks {' or '.join(markers)}, so it holds no model.")

    def file(self, name: str) -> Path | None:
        if self.revision is not None:
            return _download(self.name, name, self.revision)
        return path if (path := Path(self.name) / name).is_file() else None

    def __str__(self) -> str:
        return self.name if self.revision is None else f"{self.name}@{self.revision}"


def _download(name: str, file: str, revision: str | None) -> Path | None:
    try:
        from huggingface_hub import errors, hf_hub_download
    except ImportError as error:
        raise InputError("Models on the Hugging Face hub need another package: pip install huggingface_hub") from error
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub client raises from several unrelated families
        # With no network, a file that is not in the cache of a model that is must be one that the model lacks.
        if isinstance(error, errors.LocalEntryNotFoundError) and _is_cached(name, revision):
            return None
        raise InputError(
            f"'{name}' is not a folder, and its {file} cannot be had from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, log in if it is private, or give the path of a copy."
        ) from error


def _is_cached(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(name, file, revision=revision) for file in (CONFIG, MANIFEST))
    return any(isinstance(path, str) for path in found)
