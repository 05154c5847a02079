"""Reading users' lists of names, building an index from them, and measuring its coverage of a corpus."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import regex

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.hashing import stamp_of
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath, is_description, read_description, read_lines
from csw_ner.files.tables import column_name, read_table, unquoted
from csw_ner.resources.cache import cached
from csw_ner.resources.gazetteer.index import Gazetteer, Name
from csw_ner.resources.gazetteer.wikidata import DEFAULT_TYPES, is_dump, wikidata_names

logger = logging.getLogger(__name__)

GazetteerSource = StrPath | Gazetteer

# Unlike that of `re`, this \w takes in combining marks, which a type in Devanagari needs.
_TYPE = regex.compile(r"\w[\w./-]*")
_TYPED_PATH = regex.compile(r"(?P<type>\w[\w.-]*)=(?P<path>.+)")
_WORTH_CACHING_BYTES = 500_000
_ROWS_THAT_SHOW_A_HEADING = 100

_MOST_TYPES_IN_A_SAMPLE = 12
_USUAL_TYPES = ("per", "loc", "org", "prod", "place", "city", "country", "company", "brand", "event", "title", "group")


def load_gazetteer(
    *sources: GazetteerSource, encoding: str = DEFAULT_ENCODING, rename: Mapping[str, str] | None = None
) -> Gazetteer:
    """Combine lists of names.

    Args:
        sources: Saved indexes, tables of name and type, and plain lists given as `TYPE=FILE`. A TOML file with the
            path of one as `file` may give it an `encoding` and a `rename` of its own.
        encoding: That of the text files.
        rename: New names for the lists' types, as `Gazetteer.renamed` takes them.

    Returns:
        One gazetteer with all their names.

    Example:
        csw_ner.load_gazetteer("wikidata.tsv", "PER=staff.txt", rename={"CW": "TITLE"})
    """
    combined = sum((_load(source, encoding) for source in sources), Gazetteer())
    return combined.renamed(rename) if rename else combined


def as_sources(sources: GazetteerSource | Iterable[GazetteerSource] | None) -> list[GazetteerSource]:
    return [sources] if isinstance(sources, str | os.PathLike | Gazetteer) else list(sources or ())


def split_source(source: StrPath) -> tuple[str | None, Path]:
    """Return the type and the path of `TYPE=FILE`; no type for a plain path."""
    typed = None if Path(source).exists() else _TYPED_PATH.fullmatch(str(source))
    return (typed["type"], Path(typed["path"])) if typed else (None, Path(source))


def read_names(source: StrPath, encoding: str = DEFAULT_ENCODING) -> Iterator[Name]:
    """Yield the names of `TYPE=FILE`, or of a table of name, type and optionally language and id."""
    entity_type, path = split_source(source)
    names = _read_table(path, encoding) if entity_type is None else _read_list(path, entity_type, encoding)
    if (first := next(names, None)) is None:
        logger.warning("%s holds no names.", path)
        return
    yield first
    yield from names


def _load(source: GazetteerSource, encoding: str) -> Gazetteer:
    if isinstance(source, Gazetteer):
        return source
    entity_type, path = split_source(source)
    if entity_type is None and is_description(path):
        described, keys = read_description(path, {"encoding": (str,), "rename": (dict,)})
        return load_gazetteer(described, encoding=keys.get("encoding", encoding), rename=keys.get("rename"))
    if path.is_dir():
        return Gazetteer.open(path)

    def build() -> Gazetteer:
        return Gazetteer(read_names(source, encoding))

    if not path.is_file():
        return build()
    origin: dict[str, Any] = {"file": stamp_of(path), "type": entity_type, "encoding": encoding}
    if origin["file"]["bytes"] > _WORTH_CACHING_BYTES:
        gazetteer = cached("names", origin, lambda entry: build().save(entry), Gazetteer.open)
    else:
        gazetteer = build()
    return gazetteer.loaded_from(origin)


def _read_list(path: Path, entity_type: str, encoding: str) -> Iterator[Name]:
    lines = ((number, line.strip()) for number, line in read_lines(path, encoding) if line.strip(" \t,;"))
    opening = list(islice(lines, _ROWS_THAT_SHOW_A_HEADING))
    is_table = 2 * sum(_has_columns(line, entity_type, path) for _, line in opening) > len(opening)
    for number, line in chain(opening, lines):
        if "\t" in line or (is_table and _has_columns(line, entity_type, path)):
            raise InputError(
                f"{path}, line {number}: has columns, but TYPE=FILE takes one name on each line. Give a table of names "
                f"and types without '{entity_type}=', or put quotes around a name that holds a comma."
            )
        yield Name(unquoted(line), entity_type)


def _has_columns(line: str, entity_type: str, path: Path) -> bool:
    """Whether a line of a plain list is rather a row of a table. In `Washington, D.C.`, a space follows the comma."""
    return unquoted(line) == line and bool(
        regex.search(rf"[,;] *\"?{regex.escape(entity_type)}\"?$", line, regex.IGNORECASE)
        or regex.search(r"[,;][^\s,;]" if path.suffix.lower() == ".csv" else r"[,;]\p{Lu}{3,}$", line)
    )


def _read_table(path: Path, encoding: str) -> Iterator[Name]:
    spellings: dict[str, str] = {}
    for number, (name, entity_type, language, name_id) in _without_heading(path, encoding):
        if not name or (entity_type.casefold() not in spellings and not _TYPE.fullmatch(entity_type)):
            raise InputError(
                f"{path}, line {number}: expected a name and a type, found {name[:80]!r} and {entity_type[:80]!r}. "
                f"For a plain list of names, give its type: PER={path}"
            )
        if spellings.setdefault(entity_type.casefold(), entity_type) != entity_type:
            raise InputError(
                f"{path}, line {number}: the types '{entity_type}' and '{spellings[entity_type.casefold()]}' "
                "differ only in letter case. Spell the type one way."
            )
        yield Name(name, entity_type, language.lower(), name_id)
    by_letters: dict[str, str] = {}
    for folded, spelling in spellings.items():
        if (other := by_letters.setdefault(regex.sub(r"[._/-]", "", folded), spelling)) != spelling:
            logger.warning("%s: the types '%s' and '%s' differ only in punctuation.", path, other, spelling)


def _without_heading(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Yield a table's rows. A heading in unknown words is told by being the one type that is not in capitals."""
    rows = read_table(path, ("name", "type", "lang", "id"), encoding, required=2, without_heading=3)
    opening = list(islice(rows, _ROWS_THAT_SHOW_A_HEADING))
    types = [entity_type for _, (_, entity_type, *_) in opening]
    is_odd_one = types[1:] and types[0] != types[0].upper() and types[0].upper() not in types
    if is_odd_one and all(name.isupper() for name in types[1:]):
        number, cells = opening.pop(0)
        logger.warning("%s: 1 row was set aside as a heading: line %d, %r.", path, number, " ".join(cells).strip())
    if _are_first_names([cells[1] for _, cells in opening]) and not _says_its_columns(path, encoding):
        number, (name, second, *_) = opening[0]
        raise InputError(
            f"{path}, line {number}: '{name}, {second}' may be one name, or a name and its type. For a plain list, "
            f"give its type: PER={path}. For a table, add the heading name,type."
        )
    yield from opening
    yield from rows


def _are_first_names(types: Sequence[str]) -> bool:
    """Whether a second column holds first names, as in `Quiroga, Ana`.

    Types are few and repeat, and are seldom in title case.
    """
    unusual = [name for name in set(types) if not name.lower().startswith(_USUAL_TYPES) and _TYPE.fullmatch(name)]
    return 2 * len(unusual) > len(types) and (all(map(str.istitle, unusual)) or len(unusual) > _MOST_TYPES_IN_A_SAMPLE)


def _says_its_columns(path: Path, encoding: str) -> bool:
    first = next(line for _, line in read_lines(path, encoding) if line.strip() and not line.startswith("# "))
    return "\t" in first or "type" in map(column_name, regex.findall(r"\w+", first))


def build_gazetteer(
    *sources: StrPath, languages: Sequence[str] = (), types: StrPath | None = None, encoding: str = DEFAULT_ENCODING
) -> Gazetteer:
    """Index lists of names.

    Args:
        sources: Tables of name and type, `TYPE=FILE` lists, and Wikidata dumps (`.json`, compressed or not).
        languages: Keep only the names of these languages, and those with none.
        types: A TOML file in place of the map from Wikidata's classes to types.
        encoding: That of the lists.

    Returns:
        A gazetteer, which `save` writes as an index.

    Example:
        csw_ner.build_gazetteer("latest-all.json.gz", languages=["en", "es"]).save("index")
    """
    languages = [language.lower() for language in ([languages] if isinstance(languages, str) else languages)]
    seen: set[str] = set()

    def names() -> Iterator[Name]:
        for source in sources:
            if is_dump(source):
                found = wikidata_names(source, languages, types or DEFAULT_TYPES)
            else:
                found = read_names(source, encoding)
            for name in found:
                if not languages or name.language in ("", "mul", *languages):
                    seen.add(name.language)
                    yield name

    gazetteer = Gazetteer(names())
    if not len(gazetteer):
        raise InputError(f"Found no names in {', '.join(map(str, sources))}. Check the languages and the type map.")
    if missing := [language for language in languages if language not in seen]:
        logger.warning("No name is marked with the language %s.", ", ".join(missing))
    return gazetteer


class Coverage(NamedTuple):
    mentions: int
    known: int
    """Mentions that are a listed name, of any type."""
    known_with_type: int

    @classmethod
    def total(cls, parts: Iterable[tuple[int, int, int]]) -> "Coverage":
        return cls(*map(sum, zip((0, 0, 0), *parts)))


def coverage_by_type(gazetteer: Gazetteer, sentences: Iterable[Sentence]) -> dict[str, Coverage]:
    mentions = defaultdict(list)
    for sentence in sentences:
        for span in sentence.spans():
            types = set(gazetteer.types_of(sentence.mention(span))) - {"O"}
            mentions[span.label].append((1, int(bool(types)), int(span.label in types)))
    return {label: Coverage.total(mentions[label]) for label in sorted(mentions)}
