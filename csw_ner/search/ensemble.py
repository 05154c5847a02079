"""A search's model: keeping the trials' members, and combining the selected ones with no more training."""

import json
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from csw_ner.errors import InputError
from csw_ner.files.atomic import last_whole_version
from csw_ner.files.protection import MANIFEST
from csw_ner.model.languages import LanguageTagger
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.model.recipe import Recipe
from csw_ner.networks.config import NetworkConfig
from csw_ner.search.folder import MEMBERS, write_selection
from csw_ner.search.objective import Scoring
from csw_ner.search.results import MODEL
from csw_ner.search.selection import Candidate, Selection, Selector, Weights
from csw_ner.search.trained import Predictions, TrainedTrial
from csw_ner.search.trial import Trial
from csw_ner.training.combining import combine
from csw_ner.training.line import languages_for, training_set_of
from csw_ner.training.plan import Plan, resolve

logger = logging.getLogger(__name__)

_MOST_SPARE_BYTES = 500e6
"""For the members that are not chosen, which a later selection may yet want."""


class Ensemble:
    """`plan` is that of the searched recipe, and `folder` is the search's."""

    def __init__(self, plan: Plan, scoring: Scoring, folder: Path, min_speed: float | None = None) -> None:
        self._plan, self._searched, self._folder = plan, plan.recipe, folder
        scored = [sentence for _, part in scoring.splits(plan.data) for sentence in part]
        self._selector = Selector(scored, scoring, min_speed)
        self._candidates: dict[int, Candidate] = {}
        self._recipes: dict[int, Recipe] = {}
        self._languages: dict[str, LanguageTagger | None] = {}

    def resume(self, trials: Iterable[Trial]) -> None:
        """Take up the members that earlier runs kept."""
        for trial in trials:
            if trial.status == "ok" and self._place_of(trial.number).exists():
                try:
                    self._consider(trial, Predictions.load(self._place_of(trial.number)))
                except InputError as error:
                    logger.warning("%s The model goes without trial %d.", error, trial.number)

    def add(self, trial: Trial, trained: TrainedTrial, predictions: Predictions) -> float | None:
        """Keep a trial's members, and return the share by which they lower the ensemble's loss."""
        trained.save(self._place_of(trial.number), predictions)
        before = self._selector.loss(list(self._candidates.values())) if self._candidates else 0.0
        self._consider(trial, predictions)
        return round(1 - self._selector.loss(list(self._candidates.values())) / before, 5) if before > 0 else None

    def write(self, written: Selection | None) -> Selection | None:
        """Select anew, and save the model unless it is the one that was `written`."""
        if not self._candidates:
            return written
        selection = self._selector.select(list(self._candidates.values()))
        trials = [list(pair) for pair in selection.weights.items()]
        is_saved = written and written.outside_bias == selection.outside_bias
        if not is_saved or _trials_in(self._folder / MODEL) != trials:
            weights = {self._candidates[number]: share for number, share in selection.weights.items()}
            model = self._model(weights, selection.outside_bias)
            replace(model, record={**model.record, "trials": trials}).save(self._folder / MODEL, force=True)
        write_selection(self._folder, selection)
        self._drop_spares(selection)
        return selection

    def _consider(self, trial: Trial, predictions: Predictions) -> None:
        recipe = self._recipes[trial.number] = self._searched.with_values(trial.params)
        shared = recipe.model_dump_json(exclude={"members", "decoder"})
        # Members that left a slice to their decoder could not be trained again under a vote.
        shared += f" alone {trial.number}" if recipe.decoder.share_held_out else ""
        costs = trial.dev_f1 or 0.0, trial.tokens_per_second or 1.0
        self._candidates[trial.number] = Candidate(trial.number, predictions, *costs, shared)

    def _model(self, weights: Weights, outside_bias: float) -> Model:
        plan = self._plan = resolve(self._recipe(weights, outside_bias), self._plan.data, self._plan)
        trials: list[TrainedTrial] = []
        for candidate in weights:
            first = sum(len(trial.members) for trial in trials)
            trials.append(TrainedTrial.load(self._place_of(candidate.number), plan, first))
        members = [member for trial in trials for member in trial.members]
        histories = [history for trial in trials for history in trial.histories]
        on_dev = [stages for trial in trials for stages in trial.on_dev]
        provenance = plan.provenance | {key: value for trial in trials for key, value in trial.provenance.items()}
        model = combine(replace(plan, provenance=provenance), training_set_of(plan), members, histories, on_dev)
        if (key := next(iter(weights)).shared_keys) not in self._languages:
            self._languages[key] = languages_for(model, plan)
        return replace(model, languages=self._languages[key])

    def _recipe(self, weights: Weights, outside_bias: float) -> Recipe:
        """Return the recipe that trains these very members again, each from the seed that it had in its trial."""
        recipes = [self._recipes[candidate.number] for candidate in weights]
        if len(recipes) == 1:
            return recipes[0]
        members = []
        for recipe, share in zip(recipes, weights.values()):
            total = sum(member.weight for member in recipe.members)
            for position, member in enumerate(recipe.members):
                seed = {"seed": member.seed_at(position)} if isinstance(member, NetworkConfig) else {}
                members.append(member.model_copy(update={"weight": share * member.weight / total, **seed}))
        decoder = {"kind": "vote", "outside_bias": outside_bias}
        return Recipe(**{**dict(recipes[0]), "members": members, "decoder": decoder})

    def _drop_spares(self, selection: Selection) -> None:
        """Keep the best of the trials that were not chosen, as far as they fit."""
        room = _MOST_SPARE_BYTES
        for candidate in sorted(self._candidates.values(), key=lambda candidate: -candidate.score):
            if candidate.number not in selection.weights:
                place = self._place_of(candidate.number)
                if (size := sum(file.stat().st_size for file in place.rglob("*"))) <= room:
                    room -= size
                else:
                    del self._candidates[candidate.number]
                    shutil.rmtree(place, ignore_errors=True)

    def _place_of(self, number: int) -> Path:
        return self._folder / MEMBERS / f"trial-{number}"


def check_place_for_model(folder: Path) -> None:
    """Refuse to start if the search's model would replace anything but the model of a search."""
    if (place := folder / MODEL).exists():
        if MODEL_FORMAT.is_at(place) and _trials_in(place) is None:
            raise InputError(f"{place} holds a model that no search made. Move it, or choose another --out.")
        MODEL_FORMAT.check_target(place, force=True)


def _trials_in(model: Path) -> object:
    with suppress(OSError, ValueError, LookupError):
        return json.loads((last_whole_version(model) / MANIFEST).read_bytes())["record"]["trials"]
    return None
