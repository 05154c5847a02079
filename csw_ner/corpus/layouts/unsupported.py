"""Layouts that we do not read. Taken for columns, they would give nonsense, so each is refused by name."""

import re
from collections.abc import Sequence
from itertools import islice

from csw_ner.errors import InputError
from csw_ner.files.lines import Line, StrPath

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
