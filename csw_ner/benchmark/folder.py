"""A benchmark's folder, and the log in it of every finished run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csw_ner.files.hashing import hash_value
from csw_ner.files.manifest import FolderFormat
from csw_ner.training.runs import append_to_log, read_log

_LOG = "runs.jsonl"
_TABLES = ("results.md", "results.tex", "results.csv", "results.json", "plot.png")
BENCHMARK_FORMAT = FolderFormat("benchmark", version=2)

Entry = dict[str, Any]
"""A finished run: its `system`, `seed`, `fold`, `overlap`, `costs`, and the `tags` of each scored sentence."""


class RunLog:
    """The runs that a folder holds for one set of corpora. `entries` has the whole ones, by their key."""

    def __init__(self, folder: Path, corpora: Sequence[str], folds: int | None) -> None:
        self._file, self._data, self._folds = folder / _LOG, hash_value([corpora, folds])[:24], folds or 1
        logged = read_log(self._file, lambda entry: (entry, entry["checksum"] == hash_value(entry["tags"])))
        self.entries = {e["key"]: e for e, is_whole in logged if is_whole and e.get("data") == self._data}
        if not any("data" in entry for entry, _ in logged):
            _set_tables_aside(folder)

    def add(self, entry: Entry) -> None:
        entry = {**entry, "data": self._data, "checksum": hash_value(entry["tags"])}
        append_to_log(self._file, entry)
        self.entries.pop(entry["key"], None)
        self.entries[entry["key"]] = entry

    def systems(self, asked: Mapping[str, Sequence[str]]) -> dict[str, list[Entry]]:
        """Return the runs of the systems that are asked for by their keys, and then the latest of every other."""
        keys = {key for own in asked.values() for key in own}
        others: dict[str, dict[tuple[int, int], Entry]] = defaultdict(dict)
        for entry in self.entries.values():
            if entry["system"] not in asked and entry["key"] not in keys:
                runs = others[entry["system"]]
                if any(run["variant"] != entry["variant"] for run in runs.values()):
                    runs.clear()  # the name has since been given to another recipe
                runs[entry["seed"], entry["fold"] or 0] = entry
        found = {name: [self.entries[key] for key in own] for name, own in asked.items()}
        for name, runs in others.items():
            whole = [
                runs[seed, fold] for seed, fold in sorted(runs) if all((seed, n) in runs for n in range(self._folds))
            ]
            found |= {name: whole} if whole else {}
        return found


def _set_tables_aside(folder: Path) -> None:
    """Keep the tables of an earlier release, whose log does not say what data its runs had."""
    for table in (folder / name for name in _TABLES):
        if table.exists() and not (aside := table.with_name(f"earlier-{table.name}")).exists():
            table.rename(aside)
