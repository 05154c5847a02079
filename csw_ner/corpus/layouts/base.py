"""What every reader is given, and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath

Offsets = Literal["characters", "utf16", "bytes"]


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. `read_corpus` explains each."""

    encoding: str = DEFAULT_ENCODING
    columns: str | Sequence[str] | None = None
    outside: str = OUTSIDE
    text: StrPath | None = None
    field: str | None = None
    tag_names: str | Sequence[str] | None = None
    offsets: Offsets | None = None
    rename: Mapping[str, str] | None = None
    labelled_types: str | Sequence[str] | None = None
    name_id: str | None = None
    are_predictions: bool = False
    """Whether the file may be the output of `tag`, whose labels other than `entities` came with the row."""

    def __post_init__(self) -> None:
        if self.offsets not in (None, *get_args(Offsets)):
            raise InputError(f"--offsets is characters, utf16 or bytes, not {self.offsets!r}.")


@dataclass(frozen=True)
class CorpusFile:
    """A file's sentences, and the layout that was found. A label-only file has empty tokens."""

    sentences: list[Sentence]
    layout: str
    has_tokens: bool = True


def as_list(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
