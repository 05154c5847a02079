"""All that decides a search's trials, and so must not change between its runs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from csw_ner.errors import InputError
from csw_ner.model.recipe import Recipe, values_at
from csw_ner.search.objective import Scoring
from csw_ner.search.results import searched_recipe
from csw_ner.search.space import Space, describe_space, flatten_params, params_at, point_of
from csw_ner.search.suggestion import Algorithm, suggestions
from csw_ner.search.trial import MinimumScores, Trial, minimum_scores


@dataclass(frozen=True)
class Settings:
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
        self, number: int, history: Sequence[Trial], running: Iterable[Trial]
    ) -> tuple[Trial, MinimumScores]:
        """Choose the next trial: the given points, then the recipe's own values, then suggestions.

        It has `same_as` if none of them is new.
        """
        tried = {self._identity(trial.params): trial.number for trial in [*running, *reversed(history)]}
        for params, vals in self._first_points:
            if self._identity(params) not in tried:
                return Trial(number, params, "failed", vals=vals), {}
        for vals in suggestions(self.space, history, number, self.algorithm, self.recipe.seed):
            params = params_at(self.space, vals)
            if (same_as := tried.get(self._identity(params))) is None:
                break
        epochs = 0
        # Hyperopt gives whole numbers as floats. If the recipe refuses the point, the trial will say why.
        with suppress(InputError):
            recipe = self._searched.with_values(params)
            params = {key: values_at(recipe, key)[0] for key in params}
            epochs = sum(member.total_epochs for member in recipe.members)
        minimums = minimum_scores(history, epochs) if self.prune else {}
        return Trial(number, params, "failed", vals=vals, same_as=same_as), minimums

    @cached_property
    def _searched(self) -> Recipe:
        return searched_recipe(self.recipe, self.member)

    @cached_property
    def _first_points(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        placed = []
        for given in [*map(flatten_params, self.points), {}]:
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
