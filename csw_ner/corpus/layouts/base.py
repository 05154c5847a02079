"""What every reader takes and returns, and the layouts that are refused by name."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, Line, StrPath

Offsets = Literal["characters", "utf16", "bytes"]


@dataclass(frozen=True)
class ReadOptions:
    """What a user can say about a file. `read_corpus` explains each."""

    encoding: str = DEFAULT_ENCODING
    columns: str | Sequence[str] | None = None
    outside: str = OUTSIDE
    text: StrPath | Sequence[StrPath] | None = None
    field: str | None = None
    tag_names: str | Sequence[str] | None = None
    offsets: Offsets | None = None
    rename: Mapping[str, str] | None = None
    labelled_types: str | Sequence[str] | None = None
    name_id: str | None = None
    keep_deleted: bool = False
    cuts_at_spans: bool = False
    """Whether a span that ends inside a token cuts that token, rather than being widened to it."""
    ends_with_languages: bool = False
    """Whether a last column that holds no tags is of language ids, however they are spelled."""
    are_predictions: bool = False
    """Whether the file may be the output of `tag`, whose labels other than `entities` came with the row."""

    @property
    def text_files(self) -> Sequence[StrPath]:
        return [self.text] if isinstance(self.text, str | os.PathLike) else self.text or ()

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


_OPENINGS = {
    "brat's standoff format": re.compile(r"^T\d+\t\S+ \d+ \d+[^\t\n]*\t", re.MULTILINE),
    "WebAnno TSV": re.compile(r"\A#FORMAT=WebAnno"),
    "XML or HTML": re.compile(r"\A\s*<(\?xml|!doctype|[\w:]+( +[\w:]+=[^>]*)?>\s*<[\w:])", re.IGNORECASE),
    "inline XML": re.compile(r"<(ENAMEX|START:\w+|PER|PERSON|LOC|ORG)\b[^>]*>[^<\n]+<(/|END)"),
    "a Git LFS pointer, not the data itself": re.compile(r"\Aversion https://git-lfs"),
}


def refuse_unsupported(lines: Sequence[Line], path: StrPath) -> None:
    opening = "\n".join(islice((line[:1000] for _, line in lines if line.strip()), 5))
    for name, pattern in _OPENINGS.items():
        if pattern.search(opening):
            raise InputError(f"{path} is {name}, which cannot be read. Get it as CoNLL columns or JSON lines.")
