import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.reports.terminal import show

logger = logging.getLogger(__name__)


@reads_corpora
def search(
    recipe: options.Recipe,
    train: options.TrainFiles,
    out: Annotated[Path, Option(metavar="DIR", help="Where the log, best.toml and the report go.")],
    trials: Annotated[int, Option(min=1, help="How many in all, with those already done.")],
    dev: Annotated[Path | None, Option(metavar="FILE", help="The labelled corpus that trials are scored on.")] = None,
    space: Annotated[Path | None, Option(metavar="FILE", help="A TOML space. The recipe's own by default.")] = None,
    member: Annotated[
        int | None, Option(min=0, help="Tune this member alone. With an ensemble's default space, member 0.")
    ] = None,
    algorithm: Annotated[Literal["tpe", "random"], Option(help="How trials are chosen.")] = "tpe",
    prune: Annotated[
        bool | None,
        Option("--prune/--no-prune", help="Stop unpromising trials early. By default it does, given --dev."),
    ] = None,
    metric: Annotated[Literal["f1", "macro_f1", "surface_f1"], Option(help="The score to search for.")] = "f1",
    seeds: Annotated[int, Option(min=1, help="How many seeds each trial averages over.")] = 1,
    folds: Annotated[int | None, Option(min=2, help="Score trials on this many folds of the training data.")] = None,
    retrain: Annotated[
        int | None,
        Option(
            min=0, metavar="K", help="Confirm the top K on three new seeds. By default, as many as the budget allows."
        ),
    ] = None,
    log: options.Log = None,
    minutes: Annotated[
        float | None, Option(min=0, help="The time allowed, with that for confirming the winner.")
    ] = None,
    jobs: Annotated[int, Option(min=1, help="Trials to run at once.")] = 1,
    spark: options.Spark = None,
    ensemble: Annotated[
        int | None, Option(min=1, metavar="K", help="Also write ensemble.toml, from the best K trials.")
    ] = None,
    assignments: options.Assignments = None,
    gazetteer: options.MoreLists = None,
    seed: options.Seed = None,
    force: options.Force = False,
    device: options.Device = "auto",
    threads: Annotated[int | None, Option(min=1, help="CPU threads for each trial. Its share by default.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Search recipe keys with hyperopt. If it is stopped, the same command goes on.

    Example: csw-ner search small --train train.conll --dev dev.conll --out search --trials 30 --jobs 2
    """
    from csw_ner.model.recipe import parse_assignments
    from csw_ner.search import load_space, run_search
    from csw_ner.search.space import default_space

    fixed = parse_assignments(assignments or ())
    chosen = csw_ner.load_recipe(recipe, fixed)
    if space is None:
        if member is None and len(chosen.members) > 1 and not chosen.source:
            logger.info("Tuning member 0 alone. --ensemble K makes an ensemble of the best trials.")
            member = 0
        # A key that the user sets is not searched.
        dimensions = {key: value for key, value in default_space(recipe, chosen, member).items() if key not in fixed}
    else:
        dimensions = load_space(space)
    found = run_search(
        chosen,
        read_labelled(train, reading),
        read_labelled([dev], reading) if dev else None,
        dimensions,
        trials=trials,
        out=out,
        member=member,
        algorithm=algorithm,
        prune=prune,
        metric=metric,
        seeds=seeds,
        folds=folds,
        retrain=retrain,
        log=log,
        minutes=minutes,
        jobs=jobs,
        spark=spark,
        overrides=fixed,
        gazetteer=gazetteer,
        seed=seed,
        force=force,
        device=device,
        threads=threads,
    )
    if ensemble:
        csw_ner.save_recipe(found.ensemble(ensemble), out / "ensemble.toml")
    show(found.summary())
    if found.has_winner:
        show("\n".join(f"  {key} = {value}" for key, value in found.best.params.items()))
        print(f"See {out / 'report.html'}, and train {out / 'best.toml'}")
