"""The vectors, POS tagger and gazetteer that a model's members share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, model_validator

from csw_ner.files.hashing import Stamp, stamp_of
from csw_ner.files.manifest import SavedFolder
from csw_ner.resources.catalogue import locate_all
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.gazetteer.lexicons import CALENDAR_WORDS, SPANISH_NAME_FILES, TWITTER_LEXICONS, load_lexicons
from csw_ner.resources.pos import ARK_FILES, PosTagger
from csw_ner.resources.vectors.loading import load_vectors
from csw_ner.resources.vectors.table import Vectors, open_table
from csw_ner.section import Section

_LEXICONS = ("twitter_lexicons", "spanish_names", "celebrity_handles")


class ResourceNames(Section):
    """Each is a resource's name or a path. An empty one is not used."""

    vectors: str = ""
    vector_rows: NonNegativeInt = 0
    pos: str = ""
    twitter_lexicons: str = ""
    spanish_names: str = ""
    celebrity_handles: str = ""
    calendar_words: bool = False
    gazetteers: list[str] = Field(default=[])
    left_out: list[str] = Field(default=[])
    """The keys that the user has emptied. A teacher or a scout goes without them too, whatever its own recipe says."""

    @model_validator(mode="before")
    @classmethod
    def _note_what_a_file_leaves_out(cls, given: Any) -> Any:
        """Count an empty value as left out, unless the file lists every key, as a saved recipe does."""
        if not isinstance(given, dict) or "left_out" in given or len(given) == len(cls.model_fields) - 1:
            return given
        return {**given, "left_out": sorted(key for key, value in given.items() if str(value) in ("", "False"))}


@dataclass(frozen=True)
class Resources:
    gazetteer: Gazetteer
    vectors: Vectors | None = None
    pos: PosTagger | None = None

    @classmethod
    def gather(cls, names: ResourceNames, lists: Gazetteer) -> "Resources":
        """Load the vectors, the POS tagger and the lexicons that a recipe names, beside the user's `lists`."""
        paths = _locate(names)
        lexicons = {kind: paths[kind] for kind in _LEXICONS if kind in paths}
        if names.calendar_words:
            lexicons["calendar_words"] = CALENDAR_WORDS
        return cls(
            load_lexicons(lexicons) + lists if lexicons else lists,
            load_vectors(paths["vectors"], rows=names.vector_rows) if names.vectors else None,
            PosTagger.from_ark(paths["pos"]) if names.pos else None,
        )

    def save(self, folder: Path) -> None:
        self.gazetteer.save(folder / "gazetteer")
        if self.vectors is not None:
            self.vectors.save(folder / "vectors")
        if self.pos is not None:
            self.pos.save(folder / "pos.safetensors")

    @classmethod
    def load(cls, saved: SavedFolder, names: ResourceNames) -> "Resources":
        return cls(
            Gazetteer.open(saved.subfolder("gazetteer")),
            open_table(saved.subfolder("vectors")) if names.vectors else None,
            PosTagger.load(saved.file("pos.safetensors")) if names.pos else None,
        )


def stamp_resources(names: ResourceNames) -> dict[str, Stamp]:
    """Stamp only the files that are read, so that a local copy of a resource is the same as a fetched one."""
    needed = {
        "pos": ARK_FILES,
        "spanish_names": SPANISH_NAME_FILES,
        "twitter_lexicons": " ".join(TWITTER_LEXICONS.values()).split(),
    }
    return {key: stamp_of(path, needed.get(key, ())) for key, path in _locate(names).items()}


def _locate(names: ResourceNames) -> dict[str, Path]:
    wanted = {key: getattr(names, key) for key in ("vectors", "pos", *_LEXICONS) if getattr(names, key)}
    return dict(zip(wanted, locate_all({f"resources.{key}": name for key, name in wanted.items()})))
