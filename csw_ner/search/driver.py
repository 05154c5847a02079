"""Checking what a search is given, and starting it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.reading import Corpus
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.runs.pool import Setup
from csw_ner.runs.scheduling import scheduler
from csw_ner.runtime import Device, threads_for_each
from csw_ner.search.folder import SEARCH_FORMAT, as_begun, claim_search, saved_option
from csw_ner.search.loop import EarlyStop, Loop
from csw_ner.search.objective import Metric, Scoring, TrialRunner
from csw_ner.search.plan import Plan
from csw_ner.search.results import Search, searched_recipe
from csw_ner.search.space import Space, check_space, flatten_params
from csw_ner.search.suggestion import Algorithm
from csw_ner.training.job import Job
from csw_ner.training.logs import TensorBoardLog
from csw_ner.training.start import Start, starting_point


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
    given, source = starting_point(recipe, {**(overrides or {}), **({} if seed is None else {"seed": seed})})
    is_new = force or not SEARCH_FORMAT.is_at(Path(out))
    given = given if is_new else as_begun(given, out, overrides or ())
    # Lists go into the recipe where they can, so that best.toml trains as it is.
    lists = as_sources(gazetteer)
    paths = [str(source) for source in lists if isinstance(source, str | os.PathLike)]
    given = given.with_values({"resources.gazetteers": [*given.resources.gazetteers, *paths]})
    in_memory = [source for source in lists if not isinstance(source, str | os.PathLike)]
    check_space(space, searched_recipe(given, member))
    job = Job.check(searched_recipe(given, member), train, dev, None, in_memory, source)
    scoring = Scoring(metric, seeds, folds)
    # A search that an earlier release began may go on, whatever its overlap.
    overlap = scoring.check(job, is_new)
    if prune is None:
        prune = dev is not None if is_new else saved_option(out, "prune")
    for point in points_to_evaluate or ():
        job.recipe.with_values(flatten_params(point))  # a wrong key is refused before the folder is made
    plan = Plan(given, space, job.hashes, member, algorithm, prune, scoring, points_to_evaluate or ())
    setup = Setup(device, threads_for_each(threads, jobs, spark), job.recipe.is_small)
    board = None if log is None else TensorBoardLog(log)
    with (
        claim_search(out, plan.setup(), overlap, force=force) as search,
        scheduler(TrialRunner(job), jobs, spark) as submit,
    ):
        loop = Loop(plan, search, Path(out), lambda task: submit(task, setup), jobs, early_stop_fn, board)
        return loop.run(trials, retrain, minutes)
