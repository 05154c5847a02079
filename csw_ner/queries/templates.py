"""Queries with typed slots in place of their entities, as in `what is <CW|CORP>`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.files.tables import read_table

BUNDLED = Path(__file__).with_name("templates.tsv")
Slot = tuple[str, ...]
"""The types that may fill it."""

_PART = re.compile(r"<(?P<types>[^<>\\]*)>|(?P<word>(?:\\[<>\\]|[^\s<>])+)|(?P<stray>[<>])")
_TYPE = re.compile(r"\S+")


@dataclass(frozen=True)
class Template:
    """A query with typed slots.

    Attributes:
        text: Its words and slots.
        language: With none, it serves whichever is asked for.
        count: How many queries of a log it stands for.

    Example:
        Template("what is <CW|CORP>", "en")
    """

    text: str
    language: str = ""
    count: int = 1

    def __post_init__(self) -> None:
        if not self.slots:
            raise InputError(f"The template {self.text!r} has no slot such as <PER>.")

    @classmethod
    def of(cls, parts: Iterable[str | Slot], language: str = "", count: int = 1) -> "Template":
        written = (re.sub(r"[<>\\]", r"\\\g<0>", p) if isinstance(p, str) else f"<{'|'.join(p)}>" for p in parts)
        return cls(" ".join(written), language, count)

    @cached_property
    def parts(self) -> list[str | Slot]:
        """Its words and slots, in order."""
        parts: list[str | Slot] = []
        for match in _PART.finditer(self.text):
            types = tuple(name.strip() for name in (match["types"] or "").split("|"))
            if match["word"]:
                parts.append(re.sub(r"\\([<>\\])", r"\1", match["word"]))
            elif all(map(_TYPE.fullmatch, types)):
                parts.append(types)
            else:
                raise InputError(
                    f"The template {self.text!r} has {match[0]!r}, which is not a slot such as <PER> or <CW|CORP>. "
                    r"Write a plain angle bracket as \< or \>."
                )
        return parts

    @cached_property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if not isinstance(part, str)]


def read_templates(path: StrPath = BUNDLED, *, encoding: str = DEFAULT_ENCODING) -> list[Template]:
    """Read a file of templates.

    Args:
        path: It has one on each line, optionally with its language and count. By default, the bundled ones.
        encoding: That of the file.

    Returns:
        The templates, in its order.

    Example:
        read_templates("templates.tsv")
    """
    templates = []
    for line, (text, language, count) in read_table(path, ("template", "lang", "count"), encoding, required=1):
        try:
            if count and not count.isdecimal():
                raise InputError(f"the count {count!r} is not a whole number.")
            if language and not re.fullmatch(r"[\w-]+", language):
                raise InputError(f"{language!r} is not a language code. Put tabs between the columns.")
            templates.append(Template(text, language.lower(), int(count or 1)))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not templates:
        raise InputError(f"{path} holds no templates.")
    return templates


def write_templates(path: StrPath, templates: Iterable[Template]) -> None:
    """Write a file that `read_templates` reads.

    Args:
        path: The file.
        templates: Each is written with its language and count.

    Example:
        write_templates("templates.tsv", mine_templates(tagger, queries))
    """
    rows = (f"{template.text}\t{template.language}\t{template.count}\n" for template in templates)
    write_text(path, "template\tlang\tcount\n" + "".join(rows))
