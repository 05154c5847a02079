"""A search's folder: what it was started with, and the log of its trials."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.recipes.schema import Recipe, recipe_of
from csw_ner.runs.log import append_to_log, claim_folder, read_log
from csw_ner.search.results import Search
from csw_ner.search.trial import Trial

logger = logging.getLogger(__name__)

LOG, RETRAINED = "trials.jsonl", "retrained.jsonl"
SEARCH_FORMAT = FolderFormat("search", 3, (LOG, RETRAINED, "best.toml", "ensemble.toml", "report.html", "plot.png"))

_CHANGED_DEFAULTS: dict[str, list[tuple[Any, Any]]] = {
    "dimensions": [(32, 100)],
    "normalize": [("always", "auto")],
    "epochs": [(4, 3)],
    "stage_one_epochs": [(2, 0)],
    "min_steps": [(0, 25), (0, 100)],
    "rehearsal": [(0, "auto")],
    "head_learning_rate": [(0.005, "auto")],
}
"""Of the built-in recipes and of fine-tuning: the value in a search of an older format, and today's."""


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
    trials, again = (
        {t.number: t for t in read_log(Path(path) / name, lambda e: Trial(**e))} for name in (LOG, RETRAINED)
    )
    for number in set(again) & set(trials):
        trials[number] = confirmed(trials[number], again[number])
    return Search(recipe, facts[0], [trials[number] for number in sorted(trials)], *facts[1:])


def confirmed(trial: Trial, again: Trial) -> Trial:
    return replace(trial, retrained=again.dev_f1, retrained_scores=again.scores)


def append_trial(folder: StrPath, trial: Trial, name: str = LOG) -> None:
    append_to_log(Path(folder) / name, {key: value for key, value in asdict(trial).items() if "retrained" not in key})


def saved_option(path: StrPath, name: str) -> Any:
    """That of the search in a folder, or None if there is none."""
    if not SEARCH_FORMAT.is_at(Path(path)):
        return None
    with SEARCH_FORMAT.opening(path) as saved:
        return saved.manifest["setup"]["options"][name]


def as_begun(recipe: Recipe, path: StrPath, overridden: Iterable[str]) -> Recipe:
    """With the defaults of the release that began the search in a folder, so that its trials stay comparable."""
    with SEARCH_FORMAT.opening(path) as saved:
        if saved.manifest["format_version"] == SEARCH_FORMAT.version:
            return recipe
        begun = recipe_of(saved.manifest["setup"]["recipe"], str(path))
    set_by_hand = {key.rpartition(".")[2] for key in overridden}
    pairs: dict[str, Any] = {"decoder": (begun.decoder, recipe.decoder)}
    pairs |= {f"members.{number}": pair for number, pair in enumerate(zip(begun.members, recipe.members))}
    kept = {
        f"{section}.{key}": value
        for section, (then, now) in pairs.items()
        for key, value in then
        if (value, getattr(now, key, None)) in _CHANGED_DEFAULTS.get(key, ()) and key not in set_by_hand
    }
    if kept:
        logger.info("The search keeps the defaults that it began with: %s", kept)
    return recipe.with_values(kept)


@contextmanager
def claim_search(path: StrPath, setup: dict[str, Any], overlap: int, *, force: bool) -> Iterator[Search]:
    """Start a search in the folder, or resume the same one. `force` gives up an earlier one."""
    with claim_folder(SEARCH_FORMAT, path, {"setup": setup, "overlap": overlap}, force=force) as folder:
        if changes := list(_changes(_saved_setup(folder, setup), setup, "")):
            raise InputError(
                f"{path} holds a search that differs in: {', '.join(changes)}. "
                "Undo that to resume, choose another --out, or discard it with --force."
            )
        (folder / LOG).touch()
        yield open_search(folder)


def _saved_setup(folder: Path, now: dict[str, Any]) -> dict[str, Any]:
    """What a search was started with, in today's terms."""
    with SEARCH_FORMAT.opening(folder) as saved:
        setup: dict[str, Any] = saved.manifest["setup"]
        setup["recipe"] = recipe_of(setup["recipe"], str(folder)).model_dump()  # fills in newer keys
        setup["options"] = {"metric": "f1", "seeds": 1, "folds": None, **setup["options"]}
        setup["data"] = {name: value for name, value in now["data"].items() if name.startswith("code")} | setup["data"]
        if saved.manifest["format_version"] < SEARCH_FORMAT.version and "scout" in now["data"]:
            # That hash covers every key of the scout's recipe, and there are more keys now.
            setup["data"]["scout"] = now["data"]["scout"]
        if saved.manifest["format_version"] == 1:
            # It hashed no encoder, and hashed a teacher in another way.
            setup["data"] |= {
                name: value for name, value in now["data"].items() if name.startswith(("encoder", "teacher"))
            }
    return setup


def _changes(before: Any, now: Any, name: str) -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        yield name
