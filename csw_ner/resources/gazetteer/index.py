"""The index of names and their ids, matching against it, and the matches as a network's input."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import marisa_trie
import numpy as np

from csw_ner.corpus.folding import fold, is_plain
from csw_ner.corpus.labels import Labels
from csw_ner.corpus.relabelling import renamed
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.files.hashing import hash_value, stamp_of
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.resources.gazetteer.keys import KEY_VERSION, is_script_boundary, keys_of, name_key, token_keys


@dataclass(frozen=True, eq=False)
class Ids:
    """Each entry of the trie is a name's key, its rank among that name's rows, its type and its id, between tabs."""

    trie: marisa_trie.Trie
    types: Mapping[str, Sequence[str]]
    """What each type in the trie has been renamed to."""
    mapped: np.ndarray | None = None
    """The file that the trie lies in, which must outlive it."""

    @classmethod
    def of(cls, first_ids: Mapping[tuple[str, str], str]) -> "Ids":
        """Build the trie from the id of each key and type, in the order of the rows."""
        ranks: dict[str, int] = {}

        def entries() -> Iterator[str]:
            for (key, entity_type), name_id in first_ids.items():
                ranks[key] = ranks.get(key, -1) + 1
                yield f"{key}\t{ranks[key]}\t{entity_type}\t{name_id}"

        return cls(marisa_trie.Trie(entries()), {name: [name] for name in sorted({name for _, name in first_ids})})

    def __reduce__(self) -> tuple[object, ...]:
        return Ids, (self.trie, self.types)

    def renamed(self, new_types: Callable[[Sequence[str]], Sequence[str]]) -> "Ids":
        return replace(self, types={stored: new_types(now) for stored, now in self.types.items()})

    def find(self, key: str) -> list[tuple[Sequence[str], str]]:
        """Return a name's types and ids, in the order of its rows."""
        rows = sorted((entry.split("\t", 3) for entry in self.trie.keys(key + "\t")), key=lambda row: int(row[1]))
        return [(self.types[entity_type], name_id) for _, _, entity_type, name_id in rows if self.types[entity_type]]


INDEX_FORMAT = FolderFormat("gazetteer index", version=3)

_MOST_TOKENS_A_SIDE = 4


class Name(NamedTuple):
    """An entry of a list. The type `O` marks a common word that is not a name."""

    text: str
    type: str
    language: str = ""
    id: str = ""


class Match(NamedTuple):
    """A known name over the tokens from `start` up to, and without, `end`."""

    start: int
    end: int
    types: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Part:
    """One trie. The name with id `i` has the types `type_sets[sets[i]]`."""

    trie: marisa_trie.Trie
    sets: np.ndarray
    type_sets: list[tuple[str, ...]]
    longest_key: int
    ids: Ids | None = None
    key_version: int = KEY_VERSION
    source: str = ""
    """The name of the file that it was loaded from."""
    mapped: np.ndarray | None = None
    """The file that the trie lies in, which must outlive it."""

    def __reduce__(self) -> tuple[object, ...]:
        return _Part, (self.trie, self.sets, self.type_sets, self.longest_key, self.ids, self.key_version, self.source)

    def types_of(self, number: int) -> tuple[str, ...]:
        return self.type_sets[self.sets.item(number)]


class Gazetteer:
    """Typed names, matched without regard to case or accents. `a + b` knows the names of both.

    Args:
        names: Pairs of a name and its type, or those with a language and an id. A name may have several types.

    Example:
        Gazetteer([("Nueva York", "LOC")]).types_of(["nueva", "york"])  # ("LOC",)
    """

    def __init__(self, names: Iterable[Sequence[str]] = ()) -> None:
        types: dict[str, tuple[str, ...]] = {}
        joined = cache(lambda earlier, new: tuple(sorted({*earlier, new})))  # so that equal sets share one tuple
        ids: dict[tuple[str, str], str] = {}
        for text, entity_type, *rest in names:
            if key := name_key(text):
                types[key] = joined(types.get(key, ()), entity_type := fold(entity_type))
                if len(rest) > 1 and rest[1] not in ("", None) and entity_type != OUTSIDE:
                    ids.setdefault((key, entity_type), str(rest[1]))
        self._parts: list[_Part] = []
        self.origins: list[dict[str, Any] | None] = [None] if types else []
        """The file that each list came from, and how it was read. One that was made in Python has None."""
        if types:
            trie = marisa_trie.Trie(types)
            numbers = {found: number for number, found in enumerate(dict.fromkeys(types.values()))}
            sets = np.empty(len(trie), np.min_scalar_type(len(numbers)))
            sets[np.fromiter(map(trie.key_id, types), np.int64)] = [numbers[found] for found in types.values()]
            self._parts.append(_Part(trie, sets, list(numbers), max(map(len, types)), Ids.of(ids) if ids else None))

    @staticmethod
    def key(name: str) -> str:
        """Return the form in which names are compared: two with the same key are one name."""
        return name_key(name)

    def __add__(self, other: "Gazetteer") -> "Gazetteer":
        return self._of([*self._parts, *other._parts], [*self.origins, *other.origins])

    def __len__(self) -> int:
        """Count the distinct names, once in each of the lists that were added together."""
        return sum(len(part.trie) for part in self._parts)

    @property
    def types(self) -> list[str]:
        """The entity types, in alphabetical order."""
        return sorted({name for part in self._parts for names in part.type_sets for name in names} - {OUTSIDE})

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names and their types. Ids are left out, since no network learns from them."""
        digests = [sha256(part.trie.tobytes() + part.sets.tobytes()).hexdigest() for part in self._parts]
        return hash_value([digests, [part.type_sets for part in self._parts]])

    def renamed(self, rename: Mapping[str, str]) -> "Gazetteer":
        """Return the same names under other types.

        `A|B` gives a name both, `O` drops a type, and `*` stands for the rest.
        """

        def new_types(types: Sequence[str]) -> tuple[str, ...]:
            names = {new for old in types if old != OUTSIDE for new in renamed(old, rename).split("|")} - {OUTSIDE}
            return tuple(sorted(names | ({OUTSIDE} & set(types))))

        def with_new_types(part: _Part) -> _Part:
            ids = part.ids and part.ids.renamed(new_types)
            return replace(part, type_sets=list(map(new_types, part.type_sets)), ids=ids)

        origins = [own and {**own, "renames": [*own.get("renames", ()), dict(rename)]} for own in self.origins]
        return self._of(list(map(with_new_types, self._parts)), origins)

    def id_of(self, tokens: Sequence[str], entity_type: str) -> str | None:
        """Return the id in the first row that has this name and type, or else in the first that has the name."""
        keyed = ((part.ids, key) for part in self._parts if part.ids for key in keys_of(tokens, part.key_version))
        rows = [row for ids, key in keyed for row in ids.find(key)]
        return min(rows, key=lambda row: entity_type not in row[0])[1] if rows else None

    def types_of(self, tokens: Sequence[str]) -> tuple[str, ...]:
        """Return the types of the name that is exactly these tokens; none if it is unknown."""
        found = ((part, part.trie.get(key)) for part in self._parts for key in keys_of(tokens, part.key_version))
        return tuple(sorted({t for part, i in found if i is not None for t in part.types_of(i)}))

    def source_of(self, tokens: Sequence[str]) -> str:
        """Return the file name of the first list that has this name. It is empty for a list made in Python."""
        having = (p for p in self._parts if any(key in p.trie for key in keys_of(tokens, p.key_version)))
        return next((part.source for part in having), "")

    def loaded_from(self, origin: dict[str, Any]) -> "Gazetteer":
        """Return the same names, with a note of the file that they came from."""
        return self._of([replace(part, source=origin["file"]["name"]) for part in self._parts], [origin])

    def matches(self, tokens: Sequence[str]) -> list[Match]:
        """Return every known name in the tokens, overlapping ones too."""
        found: dict[tuple[int, int], tuple[str, ...]] = {}
        version, text = None, ""
        for part in self._parts:
            if part.key_version != version:
                version = part.key_version
                keys = token_keys(tokens, version)
                text, offsets = "".join(keys), list(accumulate(map(len, keys), initial=0))
                token_at = {offset: position for position, offset in enumerate(offsets)}
            opening_names, reach, types_of = part.trie.iter_prefixes_with_ids, part.longest_key, part.types_of
            for start, offset in enumerate(offsets[:-1]):
                for key, number in opening_names(text[offset : offset + reach]):
                    if (end := token_at.get(offset + len(key))) is not None and keys[start]:
                        types, earlier = types_of(number), found.get((start, end))
                        found[start, end] = tuple(sorted({*earlier, *types})) if earlier else types
        for place in () if is_plain(text) else range(1, len(keys)):
            if is_script_boundary(keys[place - 1], keys[place]):
                for start in range(max(place - _MOST_TOKENS_A_SIDE, 0), place):
                    for end in range(place + 1, min(place + _MOST_TOKENS_A_SIDE, len(keys)) + 1):
                        found[start, end] = self.types_of(tokens[start:end])
        return [Match(start, end, types) for (start, end), types in found.items() if types]

    def longest_matches(self, tokens: Sequence[str]) -> list[Match]:
        """Return matches that do not overlap, from left to right."""
        return keep_longest(self.matches(tokens))

    def name_keys(self) -> Iterator[str]:
        """Yield the `key` of each name. Common words are left out."""
        for part in self._parts:
            yield from (key for key, number in part.trie.iteritems() if set(part.types_of(number)) - {OUTSIDE})

    def draw(self, entity_type: str, count: int, rng: np.random.Generator) -> list[tuple[str, ...]]:
        """Return up to `count` different names of a type, as the words of their keys, in lower case and unaccented."""
        having = [np.array([entity_type in names for names in part.type_sets])[part.sets] for part in self._parts]
        places = [(part, i) for part, mask in zip(self._parts, having) for i in np.flatnonzero(mask).tolist()]
        drawn = (places[index] for index in rng.permutation(len(places))[:count])
        return [tuple(part.trie.restore_key(i).split()) for part, i in drawn]

    def save(self, path: StrPath, *, force: bool = False) -> None:
        parts = [
            {name: getattr(part, name) for name in ("type_sets", "longest_key", "key_version")}
            | {"id_types": part.ids and part.ids.types}
            for part in self._parts
        ]
        with INDEX_FORMAT.writing(path, {"parts": parts}, force=force) as folder:
            for number, part in enumerate(self._parts):
                (folder / f"names-{number}.marisa").write_bytes(part.trie.tobytes())
                np.save(folder / f"types-{number}.npy", part.sets)
                if part.ids:
                    (folder / f"ids-{number}.marisa").write_bytes(part.ids.trie.tobytes())

    @classmethod
    def open(cls, path: StrPath) -> "Gazetteer":
        """Open a saved index. Its files are mapped, not read into memory."""
        parts = []
        with INDEX_FORMAT.opening(path) as saved:
            for number, fields in enumerate(saved.manifest["parts"]):
                trie, content = _mapped_trie(saved.file(f"names-{number}.marisa"))
                sets = np.asarray(np.load(saved.file(f"types-{number}.npy"), mmap_mode="r"))
                if sets.shape != (len(trie),) or sets.max() >= len(fields["type_sets"]):
                    raise ValueError("its names and types do not match")
                ids = None
                if fields.get("id_types"):  # version 1 kept no ids
                    entries, file = _mapped_trie(saved.file(f"ids-{number}.marisa"))
                    ids = Ids(entries, fields["id_types"], file)
                type_sets = list(map(tuple, fields["type_sets"]))
                parts.append(
                    _Part(
                        trie, sets, type_sets, fields["longest_key"], ids, fields.get("key_version", 1), mapped=content
                    )
                )
        return cls._of(parts, []).loaded_from({"file": stamp_of(saved.path)})

    @classmethod
    def _of(cls, parts: list[_Part], origins: list[dict[str, Any] | None]) -> "Gazetteer":
        gazetteer = cls()
        gazetteer._parts, gazetteer.origins = parts, origins
        return gazetteer


def _mapped_trie(path: Path) -> tuple[marisa_trie.Trie, np.ndarray]:
    """Map a trie with numpy, since on Windows marisa-trie cannot open a path that has an accent."""
    content = np.memmap(path, np.uint8, "r")
    return marisa_trie.Trie().map(content), content


def keep_longest(matches: Iterable[Match]) -> list[Match]:
    """Resolve overlapping matches: the longest wins, and then the first. Common words are not names."""
    taken: set[int] = set()
    kept = []
    for match in sorted(matches, key=lambda match: (match.start - match.end, match.start)):
        if match.types != (OUTSIDE,) and taken.isdisjoint(words := range(match.start, match.end)):
            taken.update(words)
            kept.append(match)
    return sorted(kept)


def match_bits(matches: Iterable[Sequence[Match]], lengths: Sequence[int], types: Sequence[str]) -> np.ndarray:
    """Return a row for each word of each sentence, with a bit for each of `Labels(types)`.

    `B-X` is set where a name of type X starts, `I-X` on its other words, and `O` on a listed common word.
    """
    labels = Labels(types)
    width = len(labels)
    begin = {OUTSIDE: 0} | {name: labels.places[f"B-{name}"] for name in types}
    cells = []
    first = 0
    for sentence, length in zip(matches, lengths):
        for start, end, names in sentence:
            for name in names:
                cell = (first + start) * width + begin[name]
                cells.append(cell)
                if end - start > 1:
                    inside = cell + (name != OUTSIDE)
                    cells.extend(range(inside + width, inside + (end - start) * width, width))
        first += length
    bits = np.zeros(first * width, np.uint8)
    bits[cells] = 1
    return bits.reshape(first, width)
