"""The ids of listed names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import marisa_trie
import numpy as np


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
        """From the id of each key and type, in the order of the rows."""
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
        """A name's types and ids, in the order of its rows."""
        rows = sorted((entry.split("\t", 3) for entry in self.trie.keys(key + "\t")), key=lambda row: int(row[1]))
        return [(self.types[entity_type], name_id) for _, _, entity_type, name_id in rows if self.types[entity_type]]
