"""A search's folder: what it was started with, the log of its trials, and which of them its model has."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.model.recipe import recipe_of
from csw_ner.search.results import Search
from csw_ner.search.selection import Selection
from csw_ner.search.trial import Trial
from csw_ner.training.runs import append_to_log, claim_folder, read_log

LOG, RETRAINED = "trials.jsonl", "retrained.jsonl"
MEMBERS, _SELECTION = "members", "selection.json"
SEARCH_FORMAT = FolderFormat("search", version=4)
_TRIAL, _SELECTED = TypeAdapter(Trial), TypeAdapter(Selection)


def open_search(path: StrPath) -> Search:
    """Read a search folder, finished or not. Nothing in it changes.

    Args:
        path: The `out` of a search.

    Returns:
        Its trials so far.

    Example:
        open_search("search").best_recipe
    """
    with SEARCH_FORMAT.opening(path) as saved:
        setup = saved.manifest["setup"]
        recipe, options = recipe_of(setup["recipe"], str(path)), setup["options"]
        facts = options["member"], options.get("metric", "f1").partition("#")[0], saved.manifest.get("overlap", 0)
        file = Path(path) / _SELECTION
        selection = _SELECTED.validate_json(file.read_bytes()) if file.exists() else None
    trials, again = ({t.number: t for t in read_log(Path(path) / name, _parse_trial)} for name in (LOG, RETRAINED))
    for number in set(again) & set(trials):
        trials[number] = confirmed(trials[number], again[number])
    return Search(recipe, facts[0], [trials[number] for number in sorted(trials)], *facts[1:], selection, Path(path))


def _parse_trial(entry: dict[str, Any]) -> Trial:
    return _TRIAL.validate_json(json.dumps(entry), strict=True)


def confirmed(trial: Trial, again: Trial) -> Trial:
    return replace(trial, retrained=again.dev_f1, retrained_scores=again.scores)


def append_trial(folder: StrPath, trial: Trial, name: str = LOG) -> None:
    append_to_log(Path(folder) / name, {key: value for key, value in asdict(trial).items() if "retrained" not in key})


def write_selection(folder: Path, selection: Selection) -> None:
    write_text(folder / _SELECTION, _SELECTED.dump_json(selection).decode() + "\n", is_ours=True)


def saved_option(path: StrPath, name: str) -> Any:
    """Return an option of the search in a folder, or None if there is none."""
    if not SEARCH_FORMAT.is_at(Path(path)):
        return None
    with SEARCH_FORMAT.opening(path) as saved:
        return saved.manifest["setup"]["options"][name]


@contextmanager
def claim_search(path: StrPath, setup: dict[str, Any], overlap: int, *, force: bool) -> Iterator[Search]:
    """Start a search in the folder, or resume the same one. `force` gives up an earlier one."""
    with claim_folder(SEARCH_FORMAT, path, {"setup": setup, "overlap": overlap}, force=force) as folder:
        saved = SEARCH_FORMAT.read(folder)
        if saved["format_version"] < SEARCH_FORMAT.version:
            raise InputError(
                f"{path} holds a search of an earlier release, whose trials cannot be compared with today's. "
                "`open_search` still reads it. Choose another --out, and give its best points as points_to_evaluate."
            )
        if changes := list(_changes(saved["setup"], setup, "")):
            raise InputError(
                f"{path} holds a search that differs in: {', '.join(changes)}. "
                "Undo that to resume, choose another --out, or discard it with --force."
            )
        (folder / LOG).touch()
        yield open_search(folder)


def _changes(before: Any, now: Any, name: str) -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        yield name
