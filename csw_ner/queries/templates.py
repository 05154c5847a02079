"""Query templates: reading and writing them, and mining them from a query log."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from csw_ner.corpus.tags import spans_from_tags
from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.files.tables import read_table
from csw_ner.model.results import TaggedText
from csw_ner.progress import progress_bar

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


if TYPE_CHECKING:
    from csw_ner.tagging.tagger import Tagger

_QUERIES_AT_ONCE = 2048


def mine_templates(tagger: "Tagger", queries: Iterable[str], *, language: str = "") -> list[Template]:
    """Tag the queries, put slots in place of their entities, and merge those whose other words are equal.

    Args:
        tagger: Finds the entities.
        queries: A log. A query with no entity gives no template.
        language: That of the queries.

    Returns:
        The templates, from the commonest. A slot lists its commonest type first.

    Example:
        mine_templates(csw_ner.load("spanglish"), ["flights to Lima", "flights to Madrid"], language="en")
    """
    counts: Counter[tuple[str | None, ...]] = Counter()
    types: dict[tuple[str | None, ...], dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    remaining = iter(queries)
    with progress_bar("Tagging", None) as advance:
        while batch := list(islice(remaining, _QUERIES_AT_ONCE)):
            for result in tagger.tag(batch, tokenizer="whitespace"):
                frame, labels = _frame(result)
                if labels:
                    counts[frame] += 1
                    for place, label in labels.items():
                        types[frame][place][label] += 1
            advance(len(batch))

    def template(frame: tuple[str | None, ...], count: int) -> Template:
        slots = {place: tuple(name for name, _ in seen.most_common()) for place, seen in types[frame].items()}
        return Template.of([word or slots[place] for place, word in enumerate(frame)], language, count)

    return [template(frame, count) for frame, count in counts.most_common()]


def _frame(result: TaggedText) -> tuple[tuple[str | None, ...], dict[int, str]]:
    """Return the query's words in lower case, with None for each entity, and the type at each None."""
    words: list[str | None] = []
    labels, copied = {}, 0
    for start, end, label in spans_from_tags(result.tags):
        words += map(str.lower, result.tokens[copied:start])
        labels[len(words)] = label
        words.append(None)
        copied = end
    return (*words, *map(str.lower, result.tokens[copied:])), labels
