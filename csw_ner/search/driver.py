"""Checking what a search is given, and starting it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.recipe import Recipe
from csw_ner.progress import TensorBoardLog
from csw_ner.resources.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.runtime import Device, threads_for_each
from csw_ner.search.folder import SEARCH_FORMAT, claim_search, saved_option
from csw_ner.search.loop import EarlyStop, Loop
from csw_ner.search.objective import Metric, Scoring, TrialRunner
from csw_ner.search.results import Search, searched_recipe
from csw_ner.search.settings import Settings
from csw_ner.search.space import Space, check_space, flatten_params
from csw_ner.search.suggestion import Algorithm
from csw_ner.training.plan import TrainingData, resolve, warn_about
from csw_ner.training.runs import scheduler
from csw_ner.training.start import Start, load_recipe
from csw_ner.workers import Setup


@protecting_inputs()
def run_search(
    recipe: Start,
    train: Corpus,
    dev: Corpus | None,
    space: Space,
    *,
    trials: int,
    out: StrPath,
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
    jobs: int = 1,
    spark: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    force: bool = False,
    device: Device = "auto",
    threads: int | None = None,
) -> Search:
    """Search until `out` holds `trials` trials in all. The same call resumes.

    Args:
        recipe: A recipe, or a model to fine-tune.
        train: The labelled corpus to train on.
        dev: Another, to score the trials on. With `folds` it only chooses epochs and biases, and may be None.
        space: Dotted recipe keys, each with an `hp.*` expression.
        trials: How many in all, with those already done.
        out: The folder for the log, `best.toml` and the report.
        member: Tune this one of the recipe's networks alone.
        algorithm: `tpe` or `random`.
        points_to_evaluate: Points to try first, as recipe keys and real values. Other keys keep the recipe's values.
        early_stop_fn: As in `fmin`, such as `hyperopt.early_stop.no_progress_loss(10)`.
        prune: Stop unpromising trials early, by successive halving. By default it does, if there is dev data.
        metric: `f1`, `macro_f1`, `surface_f1`, or a function from `Scores` to a number that is to be high.
        seeds: How many each trial averages over.
        folds: Score a trial on each of this many parts of `train`, having trained on the rest.
        retrain: How many top trials to confirm on three new seeds. By default, as many as the budget has room for.
        log: A folder for TensorBoard's scalars.
        minutes: The time allowed. No trial starts once the rest is needed to confirm the winner.
        jobs: How many trials go at once.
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
        run_search("small", "train.conll", "dev.conll", load_space("small"), trials=30, out="search").best
    """
    if algorithm not in get_args(Algorithm) or trials < 1 or jobs < 1 or (retrain or 0) < 0:
        raise InputError("A search needs at least one trial and one job, and the algorithm tpe or random.")
    if prune and dev is None:
        raise InputError("Pruning watches the score on dev after each epoch, so it needs dev data.")
    given = load_recipe(recipe, {**(overrides or {}), **({} if seed is None else {"seed": seed})})
    # Lists go into the recipe where they can, so that best.toml trains as it is.
    lists = as_sources(gazetteer)
    paths = [str(source) for source in lists if isinstance(source, str | os.PathLike)]
    given = given.with_values({"resources.gazetteers": [*given.resources.gazetteers, *paths]})
    in_memory = [source for source in lists if not isinstance(source, str | os.PathLike)]
    searched, scoring = searched_recipe(given, member), Scoring(metric, seeds, folds)
    # Trying the points and the space on the recipe refuses a wrong key before the folder is made.
    others = [
        *check_space(space, searched),
        *(searched.with_values(flatten_params(p)) for p in points_to_evaluate or ()),
    ]
    data = TrainingData.read(recipe, train, dev, in_memory)
    hashes, files, overlap = _check_inputs(searched, others, data, scoring)
    if prune is None:
        prune = dev is not None if force or not SEARCH_FORMAT.is_at(Path(out)) else saved_option(out, "prune")
    settings = Settings(given, space, hashes, member, algorithm, prune, scoring, points_to_evaluate or ())
    setup = Setup(device, threads_for_each(threads, jobs, spark), searched.runs_best_on_one_thread)
    board = None if log is None else TensorBoardLog(log)
    with (
        claim_search(out, settings.setup(), overlap, force=force) as search,
        scheduler(TrialRunner(searched, data, files), jobs, spark) as submit,
    ):
        loop = Loop(settings, search, Path(out), lambda task: submit(task, setup), jobs, early_stop_fn, board)
        return loop.run(trials, retrain, minutes)


def _check_inputs(
    recipe: Recipe, others: Sequence[Recipe], data: TrainingData, scoring: Scoring
) -> tuple[dict[str, str], dict[str, str], int]:
    """Return the hashes that identify the search, those of all files that a trial may read, and dev's overlap."""
    plan = resolve(recipe, data)
    warn_about(plan)
    overlap, files = scoring.check(plan), dict(plan.files)
    by_inputs = {other.named_inputs: other for other in others if other.named_inputs != recipe.named_inputs}
    for other in by_inputs.values():
        scoring.check(own := resolve(other, data))
        files |= own.files
    return plan.hashes | {name: files[name] for name in files if name not in plan.files}, files, overlap
