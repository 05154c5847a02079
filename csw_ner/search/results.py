"""What a search has found, and how much each key matters."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import stdev
from typing import TYPE_CHECKING, Any

import numpy as np

from csw_ner.errors import InputError
from csw_ner.model.recipe import Recipe
from csw_ner.reports.tables import percent
from csw_ner.search.selection import Selection
from csw_ner.search.suggestion import as_hyperopt
from csw_ner.search.trial import Trial, by_score
from csw_ner.tagging.tagger import Tagger, load

if TYPE_CHECKING:
    import hyperopt
    import pandas

logger = logging.getLogger(__name__)

MODEL = "model"


@dataclass(frozen=True)
class Search:
    """A search, finished or not.

    Attributes:
        recipe: As it was given.
        member: The one that was tuned alone, if any.
        trials: Those that have ended, in order of number.
        metric: The name of what the scores measure.
        overlap: How many of the dev sentences are also in the training data.
        selection: The trials that its model is made of, once one has finished.
        folder: Where it is.

    Example:
        print(search.summary(), search.tagger.tag(["Vamos a Lima"]), search.best.params, search.importance())
    """

    recipe: Recipe
    member: int | None
    trials: list[Trial]
    metric: str = "f1"
    overlap: int = 0
    selection: Selection | None = None
    folder: Path = field(default=Path(), compare=False)

    @cached_property
    def tagger(self) -> Tagger:
        """The search's model, opened from its folder."""
        if self.selection is None:
            raise InputError("This search has no model: no trial has finished, or an earlier release made it.")
        return load(self.folder / MODEL)

    @property
    def best(self) -> Trial:
        """The best trial, by its scores on new seeds if the top few have been confirmed."""
        return self._ranked(1)[0]

    @property
    def best_recipe(self) -> Recipe:
        """The whole recipe of `best`."""
        return self.recipe_of(self.best)

    @property
    def has_winner(self) -> bool:
        """Whether any trial has a score above 0."""
        return any(trial.dev_f1 for trial in self.trials)

    @cached_property
    def start(self) -> Trial | None:
        """The trial of the recipe's own values, once it has ended."""
        own = searched_recipe(self.recipe, self.member)
        return next((t for t in self.trials if t.status != "failed" and self.recipe_of(t) == own), None)

    def recipe_of(self, trial: Trial) -> Recipe:
        """Return the whole recipe that a trial trained."""
        return searched_recipe(self.recipe, self.member).with_values(trial.params)

    def summary(self) -> str:
        """Return a few sentences on the model, and on how the best trial stands against the starting recipe."""
        name = METRIC_NAMES.get(self.metric, self.metric)
        if not self.has_winner:
            return f"No trial has any {name}, so there is no winner. Give the trials more time, epochs or data."
        return " ".join([*([_describe(self.selection, name)] if self.selection else []), self._describe_best(name)])

    def _describe_best(self, name: str) -> str:
        best, start = self.best, self.start
        said = f"Best of {len(self.trials)} trials: number {best.number}, dev {name} {percent(best.dev_f1 or 0)}"
        if best.retrained is None:
            said += ", which is biased upwards."
        else:
            said += f", and {_with_spread(best)} on {len(best.retrained_scores) or 'its'} new seeds."
        if best is start:
            return f"{said} Nothing beat the starting recipe."
        if start is None:
            return said
        if best.retrained is None or start.retrained is None:
            ended = " when it was pruned" if start.status == "pruned" else ""
            return f"{said} The starting recipe had {percent(start.dev_f1 or 0)}{ended}."
        variances = (
            np.var(t.retrained_scores, ddof=1) / len(t.retrained_scores)
            for t in (best, start)
            if t.retrained_scores[1:]
        )
        is_clear = best.retrained - start.retrained > 2 * math.sqrt(sum(variances))
        doubt = "" if is_clear else ", so the gain is within the variance between seeds"
        return f"{said} The starting recipe has {_with_spread(start)} on new seeds{doubt}."

    def importance(self) -> dict[str, float]:
        """Return how much each searched key matters.

        Returns:
            Each key's share of the explained variance in the scores, from the largest. It takes a few dozen trials to
            be trusted, and leaves out interactions between keys.

        Example:
            search.importance()  # {"members.learning_rate": 0.71, "members.filters": 0.12, ...}
        """
        return importance(self.trials)

    def to_hyperopt(self) -> "hyperopt.Trials":
        """Return the trials as `fmin` would have kept them.

        Returns:
            Trials whose loss is minus the score. Each result also has the trial's `params`, and whether it was
            `pruned`.

        Example:
            hyperopt.plotting.main_plot_history(search.to_hyperopt())
        """
        return as_hyperopt(self.trials)

    def ensemble(self, k: int) -> Recipe:
        """Return the networks of the best trials, stacked by crfsuite as in the 2018 paper.

        Args:
            k: How many trials, or all if there are fewer. Keys outside the members come from the best.

        Returns:
            A recipe with their members.

        Example:
            csw_ner.train(search.ensemble(3), "train.conll", "dev.conll")
        """
        recipes = [self.recipe_of(trial) for trial in self._ranked(k, with_pruned=True)]
        if len(recipes) < k:
            logger.warning("Only %d trials have a score, so the ensemble has those and not %d.", len(recipes), k)
        members = [member.model_copy(update={"weight": 1.0}) for recipe in recipes for member in recipe.members]
        is_alike = len({member.activation_shape for member in members}) == 1
        stacked = {"kind": "crfsuite", "combine": "average" if is_alike else "concatenate"}
        return Recipe(**{**dict(recipes[0]), "members": members, "decoder": {**dict(recipes[0].decoder), **stacked}})

    def to_frame(self) -> "pandas.DataFrame":
        """Return a row for each trial, by number, with its outcome and a column for each key searched.

        It needs pandas.
        """
        import pandas

        outcome = ("number", "status", "dev_f1", "retrained", "seconds", "weights", "tokens_per_second", "reason")
        rows = [{**{name: getattr(trial, name) for name in outcome}, **trial.params} for trial in self.trials]
        return pandas.DataFrame(rows, columns=None if rows else outcome).set_index("number")

    def _ranked(self, count: int, with_pruned: bool = False) -> list[Trial]:
        ranked = by_score(self.trials)
        # If later trials have a new leader, an earlier confirmation says nothing of it.
        if ranked and ranked[0].retrained is not None:
            ranked += [trial for trial in self.trials if trial.status == "pruned" and trial.retrained is not None]
            ranked.sort(key=lambda trial: math.inf if trial.retrained is None else -trial.retrained)
        if with_pruned:
            pruned = (t for t in self.trials if t.status == "pruned" and t.same_as is None and t not in ranked)
            ranked += sorted(pruned, key=lambda trial: -max(trial.curve, default=0))
        if count < 1 or not ranked:
            raise InputError(f"Cannot take the best {count} of {len(ranked)} finished trials.")
        return ranked[:count]


METRIC_NAMES = {"f1": "F1", "macro_f1": "macro F1", "surface_f1": "surface-form F1"}


def searched_recipe(recipe: Recipe, member: int | None) -> Recipe:
    """Return the recipe that trials change: all of it, or one member decoded by its own scores."""
    return recipe if member is None else recipe.member_alone(member)


def _describe(selection: Selection, metric: str) -> str:
    ensemble, single = percent(selection.cross_validated), percent(selection.single_cross_validated)
    speed = f"It tags about {selection.tokens_per_second:,.0f} tokens a second on one core."
    if len(selection.weights) == 1:
        return (
            f"The model is trial {next(iter(selection.weights))} alone, since no ensemble beats it. Cross-validated, "
            f"the best trial has {metric} {single}, and an ensemble {ensemble}. {speed}"
        )
    return (
        f"The model is an ensemble of {len(selection.weights)} trials. Cross-validated, it has {metric} {ensemble}, "
        f"and the best single trial {single}. {speed}"
    )


def _with_spread(trial: Trial) -> str:
    spread = f" ± {percent(stdev(trial.retrained_scores))}" if trial.retrained_scores[1:] else ""
    return percent(trial.retrained or 0) + spread


_KNOTS = 4
_PENALTY = 0.5


def importance(trials: Sequence[Trial]) -> dict[str, float]:
    """Return each key's share of the variance that an additive model explains: the main effects of a functional ANOVA.

    The model is fitted to the ranks of the scores, so that a few trials that found nothing do not decide it.
    """
    from scipy.stats import rankdata

    scored = [trial for trial in trials if trial.dev_f1 is not None and trial.same_as is None]
    keys = sorted({key for trial in trials for key in trial.params})
    ranks = rankdata([(trial.dev_f1 or 0) + 1e-6 * trial.tie_break for trial in scored])
    if len(set(ranks)) < 2 or not keys:
        return dict.fromkeys(keys, 0.0)
    bases = [_centred_basis(scored, key) for key in keys]
    design = np.hstack(bases)
    weights = np.linalg.solve(design.T @ design + _PENALTY * np.eye(design.shape[1]), design.T @ (ranks - ranks.mean()))
    parts = np.split(weights, np.cumsum([basis.shape[1] for basis in bases]))
    variances = np.array([np.var(basis @ own) for basis, own in zip(bases, parts)])
    shares = (variances / (variances.sum() or 1)).tolist()
    return dict(sorted(zip(keys, shares), key=lambda pair: -pair[1]))


def _centred_basis(trials: Sequence[Trial], key: str) -> np.ndarray:
    """Centre a key among the trials that have it, so that it gets no credit for the choice of its branch."""
    has_key = np.array([key in trial.params for trial in trials])
    if not has_key.any():
        return np.zeros((len(trials), 1))
    own = _basis([trial.params[key] for trial in trials if key in trial.params])
    basis = np.zeros((len(trials), own.shape[1]))
    basis[has_key] = own - own.mean(axis=0)
    return basis


def _basis(values: Sequence[Any]) -> np.ndarray:
    """Return a column for each choice or, for many numbers, for each knot of a broken line through their order."""
    numbers = sorted({value for value in values if type(value) in (int, float)})
    if len(numbers) <= _KNOTS:
        return np.array(
            [[repr(value) == choice for choice in sorted(set(map(repr, values)))] for value in values], float
        )
    places = [(_KNOTS - 1) * numbers.index(v) / (len(numbers) - 1) if v in numbers else -1.0 for v in values]
    return np.maximum(0, 1 - np.abs(np.array(places)[:, None] - np.arange(-1, _KNOTS)))
