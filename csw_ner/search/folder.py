"""A search's folder: what it was started with, and the log of its trials."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from csw_ner.errors import InputError
from csw_ner.recipes.loading import load_recipe, recipe_of
from csw_ner.recipes.schema import Recipe
from csw_ner.storage.atomic import side_path, sole_use
from csw_ner.storage.lines import StrPath
from csw_ner.storage.manifest import FolderFormat

if TYPE_CHECKING:
    import pandas

LOG, RETRAINED = "trials.jsonl", "retrained.jsonl"
SEARCH_FORMAT = FolderFormat("search", 2, (LOG, RETRAINED, "best.toml", "ensemble.toml", "report.html", "plot.png"))


@dataclass(frozen=True)
class Trial:
    number: int
    params: dict[str, Any]
    """Recipe keys and their real values."""
    status: Literal["ok", "pruned", "failed"]
    dev_f1: float | None = None
    """The score that is searched for: the mean of `scores`. For a pruned trial, the dev F1 of its best epoch."""
    reason: str | None = None
    curve: list[float] = field(default_factory=list)
    """Dev F1 after each epoch of its first run."""
    seconds: float = 0.0
    vals: dict[str, Any] = field(default_factory=dict)
    """The point in hyperopt's raw terms, from which TPE is rebuilt on resuming."""
    scores: list[float] = field(default_factory=list)
    """Of each seed and fold."""
    retrained: float | None = None
    """Its score on new seeds, if it was among the top few."""


@dataclass(frozen=True)
class Search:
    """The trials so far, in order of number.

    Example:
        search.best.params, search.to_frame().sort_values("dev_f1")
    """

    recipe: Recipe
    """As it was given."""
    member: int | None
    trials: list[Trial]

    @property
    def best(self) -> Trial:
        """By the scores on new seeds, if the top few have been retrained."""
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

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each trial, by number, with its outcome and a column for each key searched. It needs pandas."""
        import pandas

        outcome = ("number", "status", "dev_f1", "retrained", "seconds", "reason")
        rows = [{**{name: getattr(trial, name) for name in outcome}, **trial.params} for trial in self.trials]
        return pandas.DataFrame(rows, columns=None if rows else outcome).set_index("number")

    def _ranked(self, count: int) -> list[Trial]:
        finished = by_score(self.trials)
        if not 1 <= count <= len(finished):
            raise InputError(f"Cannot take the best {count} of {len(finished)} finished trials.")
        # If later trials have a new leader, an earlier retraining says nothing of it.
        if finished[0].retrained is not None:
            finished.sort(key=lambda trial: 1 if trial.retrained is None else -trial.retrained)
        return finished[:count]


def by_score(trials: Iterable[Trial]) -> list[Trial]:
    """Those that finished, from the best."""
    return sorted((trial for trial in trials if trial.status == "ok"), key=lambda trial: -(trial.dev_f1 or 0))


def searched_recipe(recipe: Recipe, member: int | None) -> Recipe:
    """The recipe that trials change: all of it, or one member decoded by its own scores."""
    return recipe if member is None else recipe.member_alone(member)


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
        recipe, member = recipe_of(setup["recipe"], str(path)), setup["options"]["member"]
    trials = _read_log(Path(path) / LOG)
    again = {number: trial.dev_f1 for number, trial in _read_log(Path(path) / RETRAINED).items()}
    return Search(recipe, member, [replace(trials[n], retrained=again.get(n)) for n in sorted(trials)])


def _read_log(log: Path) -> dict[int, Trial]:
    trials = {}
    # Whatever follows the last newline is a line that a kill cut short.
    for number, line in enumerate(log.read_bytes().split(b"\n")[:-1] if log.exists() else (), 1):
        try:
            if line.strip():
                trial = Trial(**json.loads(line))
                trials[trial.number] = trial
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{log}, line {number} is damaged. Delete it, and that trial will run again.") from error
    return trials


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
        (folder / LOG).touch()
        for file in filter(Path.exists, (folder / LOG, folder / RETRAINED)):
            os.truncate(file, file.read_bytes().rfind(b"\n") + 1)
        yield open_search(folder)


def append_trial(path: StrPath, trial: Trial, name: str = LOG) -> None:
    fields = {key: value for key, value in asdict(trial).items() if key != "retrained"}
    try:
        with (Path(path) / name).open("a", encoding="utf-8", newline="\n") as log:
            log.write(json.dumps(fields) + "\n")
            log.flush()
            os.fsync(log.fileno())
    except OSError as error:
        raise InputError(f"Cannot write {Path(path) / name}: {error.strerror}.") from error


def _saved_setup(folder: Path, now: dict[str, Any]) -> dict[str, Any]:
    """What a search was started with, in today's terms."""
    with SEARCH_FORMAT.opening(folder) as saved:
        setup: dict[str, Any] = saved.manifest["setup"]
        setup["recipe"] = recipe_of(setup["recipe"], str(folder)).model_dump()  # fills in newer keys
        setup["options"] = {"metric": "f1", "seeds": 1, "folds": None, **setup["options"]}
        setup["data"] = {name: value for name, value in now["data"].items() if name.startswith("code")} | setup["data"]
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
