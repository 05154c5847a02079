"""Finding a record's inputs by their hashes. A name in a record is never taken for a path."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import starmap
from pathlib import Path
from typing import Any

from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file
from csw_ner.corpus.sentence import Sentence
from csw_ner.files.hashing import Finder, Stamp
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.files.protection import MANIFEST
from csw_ner.model.recipe import built_in_recipes
from csw_ner.model.sources import BUNDLED, LOOKUP, bundled_models, hashes_of_model
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.gazetteer.lists import load_gazetteer

_ON_THE_HUB = re.compile(r"(hf:)?\w[\w.-]*(/[\w.-]+)?@\w+")


class Locator:
    """It gathers all that is missing, so that one error can name it."""

    def __init__(self, *folders: StrPath) -> None:
        self._finder = Finder(*folders, BUNDLED.parent)  # the package has a model and some lists of its own
        self.faults: list[str] = []

    def path(self, stamp: Stamp, role: str) -> Path:
        if (found := self._finder.find(stamp)) is not None:
            return found
        namesakes = [path for path in self._finder.named(stamp["name"]) if not path.is_relative_to(BUNDLED.parent)]
        self.faults.append(f"{role} {stamp['name']} " + (f"has changed: {namesakes[0]}" if namesakes else "is missing"))
        return Path()

    def model_or_recipe(self, found_as: Stamp | str, role: str, sha256: str | None = None) -> str:
        """Find a model or a recipe. One that is not a file is built in, or is on the hub."""
        if not isinstance(found_as, str):
            return str(self.path(found_as, role))
        if found_as in bundled_models():
            return self._bundled(found_as, role, sha256)
        if found_as not in (LOOKUP, *built_in_recipes()) and not _ON_THE_HUB.fullmatch(found_as):
            self.faults.append(f"{role} was {found_as}, which has no file")
        elif Path(found_as).exists():
            self.faults.append(f"{role} is the built-in {found_as}, which ./{found_as} hides. Run in another folder")
        return found_as

    def _bundled(self, name: str, role: str, sha256: str | None) -> str:
        """Find a bundled model by its hash, since a folder may have its name and a release may have replaced it."""
        for manifest in (BUNDLED / name / MANIFEST, *self._finder.named(MANIFEST)):
            if sha256 is None or sha256 in hashes_of_model(manifest.parent):
                return name if manifest.parent == BUNDLED / name and not Path(name).exists() else str(manifest.parent)
        self.faults.append(f"{role} is {name} with the hash {sha256!s:.12}, and this release's {name} has another")
        return name

    def corpus(self, origins: Sequence[dict[str, Any] | None], role: str) -> Callable[[], list[Sentence]]:
        """Return a function that reads the corpus, once all its files have been found."""
        files = []
        for origin in self._from_files(origins, role):
            options = dict(origin["options"])
            if texts := options.get("text"):
                options["text"] = [self.path(stamp, role) for stamp in (texts if isinstance(texts, list) else [texts])]
            files.append((self.path(origin["file"], role), ReadOptions(**options)))
        return lambda: [
            sentence
            for path, options in files
            for sentence in read_file(path, options, complete=options.keep_deleted).sentences
        ]

    def lists(self, origins: Sequence[dict[str, Any] | None], role: str) -> Callable[[], Gazetteer]:
        """Return a function that reads the lists, once all their files have been found."""
        files = [(self.path(origin["file"], role), origin) for origin in self._from_files(origins, role)]

        def read(path: Path, origin: dict[str, Any]) -> Gazetteer:
            source = f"{origin['type']}={path}" if origin.get("type") else path
            names = load_gazetteer(source, encoding=origin.get("encoding", DEFAULT_ENCODING))
            return reduce(Gazetteer.renamed, origin.get("renames", ()), names)

        return lambda: load_gazetteer(*starmap(read, files))

    def _from_files(self, origins: Sequence[dict[str, Any] | None], role: str) -> list[dict[str, Any]]:
        if None in origins:
            self.faults.append(f"{role} was not read from a file")
        return [origin for origin in origins if origin is not None]
