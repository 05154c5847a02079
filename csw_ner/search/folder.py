"""A search's folder: what it was started with, and the log of its trials."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from csw_ner.errors import InputError
from csw_ner.recipes.loading import load_recipe, recipe_of
from csw_ner.recipes.schema import Recipe
from csw_ner.storage.atomic import side_path, sole_use
from csw_ner.storage.lines import StrPath
from csw_ner.storage.manifest import FolderFormat

SEARCH_FORMAT = FolderFormat("search", version=2)
LOG = "trials.jsonl"


@dataclass(frozen=True)
class Trial:
    number: int
    params: dict[str, Any]
    """Recipe keys and their real values."""
    status: Literal["ok", "pruned", "failed"]
    dev_f1: float | None = None
    """Of the finished model; for a pruned trial, of its best epoch."""
    reason: str | None = None
    curve: list[float] = field(default_factory=list)
    """Dev F1 after each epoch."""
    seconds: float = 0.0
    vals: dict[str, Any] = field(default_factory=dict)
    """The point in hyperopt's raw terms, from which TPE is rebuilt on resuming."""


@dataclass(frozen=True)
class Search:
    """The trials so far, in order of number."""

    recipe: Recipe
    """As it was given."""
    member: int | None
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        return self._ranked(1)[0]

    @property
    def best_recipe(self) -> Recipe:
        return self.recipe_of(self.best)

    def recipe_of(self, trial: Trial) -> Recipe:
        return load_recipe(searched_recipe(self.recipe, self.member), trial.params)

    def ensemble(self, k: int) -> Recipe:
        """A recipe whose members are the networks of the best `k` trials, stacked by crfsuite as in the 2018 paper.

        Keys outside the members come from the best trial.
        """
        recipes = [self.recipe_of(trial) for trial in self._ranked(k)]
        members = [member for recipe in recipes for member in recipe.members]
        is_alike = len({member.activation_shape for member in members}) == 1
        stacked = {"kind": "crfsuite", "combine": "average" if is_alike else "concatenate"}
        return Recipe(**{**dict(recipes[0]), "members": members, "decoder": {**dict(recipes[0].decoder), **stacked}})

    def _ranked(self, count: int) -> list[Trial]:
        finished = [trial for trial in self.trials if trial.status == "ok"]
        if not 1 <= count <= len(finished):
            raise InputError(f"Cannot take the best {count} of {len(finished)} finished trials.")
        return sorted(finished, key=lambda trial: -(trial.dev_f1 or 0))[:count]


def searched_recipe(recipe: Recipe, member: int | None) -> Recipe:
    """The recipe that trials change: all of it, or one member decoded by its own scores."""
    return recipe if member is None else recipe.member_alone(member)


def open_search(path: StrPath) -> Search:
    """Read a search folder, finished or not. Nothing in it changes."""
    with SEARCH_FORMAT.opening(path) as saved:
        setup = saved.manifest["setup"]
        recipe, member = recipe_of(setup["recipe"], str(path)), setup["options"]["member"]
    log = Path(path) / LOG
    trials = {}
    # Whatever follows the last newline is a line that a kill cut short.
    for number, line in enumerate(log.read_bytes().split(b"\n")[:-1] if log.exists() else (), 1):
        try:
            if line.strip():
                trial = Trial(**json.loads(line))
                trials[trial.number] = trial
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{log}, line {number} is damaged. Delete it, and that trial will run again.") from error
    return Search(recipe, member, [trials[n] for n in sorted(trials)])


@contextmanager
def claim_folder(path: StrPath, setup: dict[str, Any], *, force: bool) -> Iterator[Search]:
    """Lock the folder, and start a search there or resume the same one. `force` gives up an earlier one."""
    folder = Path(path).resolve()
    with sole_use(side_path(folder, "lock"), f"Another search is running in {path}."):
        if force or not SEARCH_FORMAT.is_at(folder):
            with SEARCH_FORMAT.writing(path, {"setup": setup}, force=force):
                pass
        if changes := list(_changes(_saved_setup(folder, setup), setup, "")):
            raise InputError(
                f"{path} holds a search that differs in: {', '.join(changes)}. "
                "Undo that to resume, choose another --out, or discard it with --force."
            )
        with (folder / LOG).open("a+b") as log:
            log.seek(0)
            log.truncate(log.read().rfind(b"\n") + 1)
        yield open_search(folder)


def append_trial(path: StrPath, trial: Trial) -> None:
    try:
        with (Path(path) / LOG).open("a", encoding="utf-8", newline="\n") as log:
            log.write(json.dumps(asdict(trial)) + "\n")
            log.flush()
            os.fsync(log.fileno())
    except OSError as error:
        raise InputError(f"Cannot write {Path(path) / LOG}: {error.strerror}.") from error


def _saved_setup(folder: Path, now: dict[str, Any]) -> dict[str, Any]:
    """What a search was started with, in today's terms."""
    with SEARCH_FORMAT.opening(folder) as saved:
        setup: dict[str, Any] = saved.manifest["setup"]
        setup["recipe"] = recipe_of(setup["recipe"], str(folder)).model_dump()  # fills in newer keys
        if saved.manifest["format_version"] == 1:
            # It hashed no encoder, hashed a teacher in another way, and had no `auto` to be the default of `normalize`.
            setup["data"] |= {
                name: value for name, value in now["data"].items() if name.startswith(("encoder", "teacher"))
            }
            for member, today in zip(setup["recipe"]["members"], now["recipe"]["members"]):
                if (member.get("normalize"), today.get("normalize")) == ("always", "auto"):
                    member["normalize"] = "auto"
    return setup


def _changes(before: Any, now: Any, name: str) -> Iterator[str]:
    if isinstance(before, list) and isinstance(now, list):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key in {**before, **now}:
            yield from _changes(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        yield name
