"""Checking what a search is given, and starting it."""

import logging
import math
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.recipe import Recipe
from csw_ner.progress import TensorBoardLog
from csw_ner.resources.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.runtime import Device, may_use_gpu, thread_count, threads_for_each
from csw_ner.search.auto import AUTO, AutoSettings, default_jobs, starting_recipe
from csw_ner.search.ensemble import Ensemble, check_place_for_model
from csw_ner.search.folder import SEARCH_FORMAT, claim_search, saved_option
from csw_ner.search.loop import EarlyStop, Loop
from csw_ner.search.objective import Metric, Scoring, TrialRunner
from csw_ner.search.results import Search, searched_recipe
from csw_ner.search.settings import Settings
from csw_ner.search.space import Space, check_space, default_space, describe_space, flatten_params, load_space
from csw_ner.search.suggestion import Algorithm
from csw_ner.training.plan import Plan, TrainingData, resolve, warn_about
from csw_ner.training.runs import scheduler
from csw_ner.training.start import Start, load_recipe
from csw_ner.workers import Setup

logger = logging.getLogger(__name__)


@protecting_inputs()
def run_search(
    recipe: Start,
    train: Corpus,
    dev: Corpus | None,
    space: Space | None = None,
    *,
    out: StrPath,
    trials: int | None = None,
    member: int | None = None,
    algorithm: Algorithm = "tpe",
    points_to_evaluate: Sequence[Mapping[str, Any]] | None = None,
    early_stop_fn: EarlyStop | None = None,
    prune: bool | None = None,
    metric: Metric = "f1",
    seeds: int = 1,
    folds: int | None = None,
    retrain: int | None = None,
    log: StrPath | None = None,
    minutes: float | None = None,
    min_speed: float | None = None,
    jobs: int | None = None,
    spark: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
) -> Search:
    """Search until `out` holds `trials` trials in all, or for `minutes`, and leave a model. The same call resumes.

    Args:
        recipe: A recipe, a model to fine-tune, or `auto`, which searches across the kinds of member.
        train: The labelled corpus to train on.
        dev: Another, to score the trials on. With `folds` it only chooses epochs and biases, and may be None.
        space: Dotted recipe keys, each with an `hp.*` expression. By default, the recipe's own space.
        out: The folder for the model, the log, `best.toml` and the report.
        trials: How many in all, with those already done.
        member: Tune this one of the recipe's networks alone.
        algorithm: `tpe` or `random`.
        points_to_evaluate: Points to try first, as recipe keys and real values. Other keys keep the recipe's values.
        early_stop_fn: As in `fmin`, such as `hyperopt.early_stop.no_progress_loss(10)`.
        prune: Stop unpromising trials early, by successive halving. By default it does with dev data, except in `auto`.
        metric: `f1`, `macro_f1`, `surface_f1`, or a function from `Scores` to a number that is to be high.
        seeds: How many each trial averages over.
        folds: Score a trial on each of this many parts of `train`, having trained on the rest.
        retrain: How many top trials to confirm on three new seeds. By default, none.
        log: A folder for TensorBoard's scalars.
        minutes: The time allowed. No trial starts after it, and `auto` ends within it.
        min_speed: The fewest tokens that the model may tag in a second, on one core.
        jobs: How many trials go at once. By default one, or in `auto` one for each core.
        spark: The URL of a Spark master to run them on.
        overrides: Values for recipe keys that are not searched.
        gazetteer: Lists of names, beside the recipe's own.
        seed: In place of the recipe's.
        force: Discard the search that `out` holds.
        device: Where TensorFlow runs.
        threads: For each trial. By default, its share of this machine's cores.

    Returns:
        The search.

    Example:
        run_search("auto", "train.conll", "dev.conll", minutes=10, out="search").tagger
    """
    deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    is_auto, overrides = isinstance(recipe, str) and recipe == AUTO, overrides or {}
    jobs = (default_jobs() if is_auto and spark is None else 1) if jobs is None else jobs
    if trials is None and minutes is None:
        raise InputError("Say when the search should end: give --trials or --minutes.")
    if algorithm not in get_args(Algorithm) or (trials is not None and trials < 1) or jobs < 1 or (retrain or 0) < 0:
        raise InputError("A search needs at least one trial and one job, and the algorithm tpe or random.")
    if prune and dev is None:
        raise InputError("Pruning watches the score on dev after each epoch, so it needs dev data.")
    # Lists go into the recipe where they can, so that best.toml trains as it is.
    lists = as_sources(gazetteer)
    paths = [str(source) for source in lists if isinstance(source, str | os.PathLike)]
    data = TrainingData.read(recipe, train, dev, [names for names in lists if not isinstance(names, str | os.PathLike)])
    if is_auto:
        recipe, space = starting_recipe(data.train), _space_of_auto(space, overrides)
    given = load_recipe(recipe, {**overrides, **({} if seed is None else {"seed": seed})})
    given = given.with_values({"resources.gazetteers": [*given.resources.gazetteers, *paths]})
    if space is None:
        space, member = _default_space(recipe, given, member, overrides)
    searched, scoring = searched_recipe(given, member), Scoring(metric, seeds, folds)
    # Trying the points and the space on the recipe refuses a wrong key before the folder is made.
    others = [
        *check_space(space, searched),
        *(searched.with_values(flatten_params(point)) for point in points_to_evaluate or ()),
    ]
    plan = resolve(searched, data)
    # `auto` downloads an encoder only if it has the time to train it.
    hashes, files, overlap = _check_inputs(plan, [] if is_auto else others, scoring)
    if prune is None:
        is_new = force or not SEARCH_FORMAT.is_at(Path(out))
        prune = dev is not None and not is_auto if is_new else saved_option(out, "prune")
    threads = threads_for_each(threads, jobs, spark)
    setup = Setup(device, threads, all(other.runs_best_on_one_thread for other in [searched, *others]))
    options = given, space, hashes, member, algorithm, prune, scoring, points_to_evaluate or ()
    settings = (
        AutoSettings(*options, data.train, threads or thread_count(), may_use_gpu(device))
        if is_auto
        else Settings(*options)
    )
    board = None if log is None else TensorBoardLog(log)
    check_place_for_model(Path(out))
    with (
        claim_search(out, settings.setup(), overlap, force=force) as search,
        scheduler(TrialRunner(searched, data, files), jobs, spark) as submit,
    ):
        ensemble = Ensemble(plan, scoring, Path(out), min_speed)
        loop = Loop(settings, search, Path(out), lambda task: submit(task, setup), ensemble, jobs, early_stop_fn, board)
        search = loop.run(trials, retrain or 0, deadline)
    if search.selection and search.selection.tokens_per_second < (min_speed or 0):
        logger.warning("No trial tags %s tokens a second, so the model is the fastest one.", f"{min_speed:,.0f}")
    return search


def _space_of_auto(given: Space | None, overrides: Mapping[str, Any]) -> Space:
    space = load_space(AUTO)
    is_its_own = given is None or describe_space(given) == describe_space(space)
    if not is_its_own or any(key.startswith("members.") for key in overrides):
        raise InputError("`auto` chooses the members' keys itself. To choose some, search a recipe, such as small.")
    return space


def _default_space(name: Start, recipe: Recipe, member: int | None, fixed: Collection[str]) -> tuple[Space, int | None]:
    """Return the recipe's own space, less the keys that the user has set, and the member to tune alone, if any."""
    if member is None and len(recipe.members) > 1 and not recipe.source and recipe.decoder.kind != "vote":
        logger.info("Tuning member 0 alone. The model will be an ensemble of its trials.")
        member = 0
    space = default_space(name if isinstance(name, str) else "", recipe, member)
    return {key: value for key, value in space.items() if key not in fixed}, member


def _check_inputs(plan: Plan, others: Sequence[Recipe], scoring: Scoring) -> tuple[dict[str, str], dict[str, str], int]:
    """Return the hashes that identify the search, those of all files that a trial may read, and dev's overlap."""
    recipe, data = plan.recipe, plan.data
    warn_about(plan)
    overlap, files = scoring.check(plan), dict(plan.files)
    by_inputs = {other.named_inputs: other for other in others if other.named_inputs != recipe.named_inputs}
    for other in by_inputs.values():
        scoring.check(own := resolve(other, data))
        files |= own.files
    return plan.hashes | {name: files[name] for name in files if name not in plan.files}, files, overlap
