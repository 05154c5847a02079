"""Typed names from a Wikidata JSON dump, read once as a stream."""

import json
import logging
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from csw_ner.corpus.tags import OUTSIDE
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath, read_toml, through_compression
from csw_ner.progress import progress_bar
from csw_ner.resources.gazetteer.index import Name

logger = logging.getLogger(__name__)

DEFAULT_TYPES = Path(__file__).with_name("wikidata_types.toml")

_INSTANCE_OF, _SUBCLASS_OF = "P31", "P279"
_ALL_LANGUAGES = "mul"
_NAMED_SUBCLASSES = "named_subclasses"
_SLOW_AS_BZIP2_BYTES = 100_000_000


def is_dump(path: StrPath) -> bool:
    return re.search(r"\.(json|jsonl|ndjson)(\.(gz|bz2|xz))?$", str(path)) is not None


def wikidata_names(dump: StrPath, languages: Sequence[str] = (), types: StrPath = DEFAULT_TYPES) -> Iterator[Name]:
    """Yield the labels and aliases of items whose class falls under one in `types`, in `languages` or else in all.

    Under the types that the map lists as `named_subclasses`, a subclass has a name too, as an instance has.
    A class may come after its instances, so names wait in a temporary file until the hierarchy is known.
    """
    type_of_class, named_subclasses = _read_type_map(types)
    parents: dict[int, list[int]] = {}

    @cache
    def nearest_types(start: int) -> frozenset[str]:
        level, seen = {start}, {start}
        while level and not (found := {type_of_class[node] for node in level if node in type_of_class}):
            level = {parent for node in level for parent in parents.get(node, ())} - seen
            seen |= level
        return frozenset(found - {OUTSIDE})

    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for item in _items(dump):
            if above := _targets(item, _SUBCLASS_OF):
                parents[int(item["id"][1:])] = above
            classes = [node for node in _targets(item, _INSTANCE_OF) if type_of_class.get(node) != OUTSIDE]
            above = above if named_subclasses and int(item["id"][1:]) not in type_of_class else []
            if (classes or above) and (names := _names(item, languages)):
                waiting.write(json.dumps([item["id"], classes, above, names]) + "\n")
        waiting.seek(0)
        for item_id, classes, above, names in map(json.loads, waiting):
            found = {name for node in classes for name in nearest_types(node)}
            found |= {name for node in above for name in nearest_types(node)} & named_subclasses
            for entity_type in sorted(found):
                yield from (Name(text, entity_type, language, item_id) for text, language in names)


def _read_type_map(path: StrPath) -> tuple[dict[int, str], set[str]]:
    table = read_toml(path)
    named = table.pop(_NAMED_SUBCLASSES, [])
    if not isinstance(named, list) or not all(isinstance(name, str) and name in table for name in named):
        raise InputError(f'{path}: {_NAMED_SUBCLASSES} must be a list of its types, such as ["PROD"].')
    type_of_class: dict[int, str] = {}
    for entity_type, classes in table.items():
        if not isinstance(classes, list) or not all(re.fullmatch(r"Q\d+", str(node)) for node in classes):
            raise InputError(f'{path}: {entity_type} must be a list of Wikidata classes, such as ["Q5"].')
        for node in classes:
            if type_of_class.setdefault(int(node[1:]), entity_type) != entity_type:
                raise InputError(f"{path}: {node} is listed under two types.")
    return type_of_class, set(named)


def _items(dump: StrPath) -> Iterator[dict[str, Any]]:
    number, is_open = 0, False
    try:
        for number, line in enumerate(_lines(Path(dump)), 1):  # noqa: B007  (the error below names it)
            line = line.strip().removesuffix(",")
            if line in ("[", "]"):
                is_open = line == "["
            elif line and (entity := json.loads(line))["id"].startswith("Q"):
                yield entity
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{dump}, line {number}: expected one Wikidata entity as JSON ({error!r:.80}).") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {dump}: {error}") from error
    if is_open:
        raise InputError(f"{dump} is cut short: it ends at line {number} without its closing ].")


def _lines(dump: Path) -> Iterator[str]:
    """Yield a dump's lines, with a progress bar."""
    size, done = dump.stat().st_size, 0
    if dump.suffix == ".bz2" and size > _SLOW_AS_BZIP2_BYTES:
        logger.warning("The whole .bz2 dump takes about two and a half days to read. The .gz one is much quicker.")
    with (
        dump.open("rb") as file,
        through_compression(file, dump, "rb") as lines,
        progress_bar("Wikidata", size) as advance,
    ):
        for line in lines:
            yield line.decode("utf-8-sig")
            position = file.tell() if size else 0  # a pipe has no size
            advance(position - done)
            done = position


def _targets(item: dict[str, Any], relation: str) -> list[int]:
    """Return the ids that an item's claims point to.

    Old dumps write an empty table as `[]`, and give only the `numeric-id`.
    """
    claims = (item.get("claims") or {}).get(relation, ())
    values = (claim["mainsnak"].get("datavalue") for claim in claims if claim.get("rank") != "deprecated")
    return [value["value"].get("numeric-id") or int(value["value"]["id"][1:]) for value in values if value]


def _names(item: dict[str, Any], languages: Sequence[str]) -> list[tuple[str, str]]:
    labels, aliases = item.get("labels") or {}, item.get("aliases") or {}
    wanted = [*languages, _ALL_LANGUAGES] if languages else {**labels, **aliases}
    entries = ((entry, code) for code in wanted for entry in [labels.get(code), *aliases.get(code, ())])
    return [(entry["value"], code) for entry, code in entries if entry]
