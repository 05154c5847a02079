"""All that decides a search's trials, and so must not change between its runs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from csw_ner.errors import InputError
from csw_ner.model.recipe import Recipe, values_at
from csw_ner.search.objective import Scoring
from csw_ner.search.results import searched_recipe
from csw_ner.search.space import Space, describe_space, flatten_params, params_at, point_of
from csw_ner.search.suggestion import Algorithm, suggestions
from csw_ner.search.trial import MinimumScores, Trial, minimum_scores


@dataclass(frozen=True)
class Settings:
    stops_at_deadline: ClassVar[bool] = False
    """Whether trials that are still running when the time is up are given up."""

    recipe: Recipe
    space: Space
    hashes: dict[str, str]
    member: int | None = None
    algorithm: Algorithm = "tpe"
    prune: bool = False
    scoring: Scoring = field(default_factory=Scoring)
    points: Sequence[Mapping[str, Any]] = ()
    """The user's own, to try first. They may differ between runs, since the log says which have been tried."""

    def setup(self) -> dict[str, Any]:
        scoring = {"metric": self.scoring.metric_name, "seeds": self.scoring.seeds, "folds": self.scoring.folds}
        return {
            "recipe": self.recipe.model_dump(),
            "data": self.hashes,
            "space": describe_space(self.space),
            "options": {"member": self.member, "algorithm": self.algorithm, "prune": self.prune, **scoring},
        }

    def next_trial(
        self, number: int, history: Sequence[Trial], running: Sequence[Trial], seconds_left: float
    ) -> tuple[Trial | None, MinimumScores]:
        """Choose the next trial, if there is one: a first point, or else a suggestion.

        It has `same_as` if no suggestion is new.
        """
        tried = {self._identity(trial.params): trial.number for trial in [*running, *reversed(history)]}
        for first, vals in self._first_points:
            if self._identity(first) not in tried and self._can_start(first, history, running, seconds_left):
                return Trial(number, first, "failed", vals=vals), {}
        params = None
        for vals in self._suggestions(number, history, running, seconds_left):
            params = params_at(self.space, vals)
            if (same_as := tried.get(self._identity(params))) is None:
                break
        if params is None:
            return None, {}
        epochs = 0
        # Hyperopt gives whole numbers as floats. If the recipe refuses the point, the trial will say why.
        with suppress(InputError):
            recipe = self._searched.with_values(params)
            params = {key: values_at(recipe, key)[0] for key in params}
            epochs = sum(member.total_epochs for member in recipe.members)
        alike = [trial for trial in history if kind_of_point(trial.params) == kind_of_point(params)]
        minimums = minimum_scores(alike, epochs) if self.prune else {}
        return Trial(number, params, "failed", vals=vals, same_as=same_as), minimums

    def _can_start(
        self, params: Mapping[str, Any], history: Sequence[Trial], running: Sequence[Trial], seconds_left: float
    ) -> bool:
        return True

    def _suggestions(
        self, number: int, history: Sequence[Trial], running: Sequence[Trial], seconds_left: float
    ) -> Iterable[dict[str, Any]]:
        return suggestions(self.space, history, number, self.algorithm, self.recipe.seed)

    def _given_points(self) -> list[dict[str, Any]]:
        """Return the user's points, and then the recipe's own values."""
        return [*map(flatten_params, self.points), {}]

    @cached_property
    def _searched(self) -> Recipe:
        return searched_recipe(self.recipe, self.member)

    @cached_property
    def _first_points(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        placed = []
        for given in self._given_points():
            params, vals = point_of(self.space, self._searched.with_values(given))
            placed.append((given | params, vals))
        return placed

    @cached_property
    def _identities(self) -> dict[str, str]:
        return {}

    def _identity(self, params: dict[str, Any]) -> str:
        """Return a string that is equal for points that give the same recipe."""
        if (key := repr(params)) not in self._identities:
            self._identities[key] = key
            with suppress(InputError):
                self._identities[key] = self._searched.with_values(params).model_dump_json()
        return self._identities[key]


def kind_of_point(params: Mapping[str, Any]) -> tuple[object, object]:
    """Return what is equal for points of one kind of member, in a space that has several."""
    network = params.get("members.network")
    return network, network and params.get("members.encoder")
