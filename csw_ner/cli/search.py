from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.reports.terminal import show


@reads_corpora
def search(
    recipe: Annotated[str, Argument(help="auto, a built-in recipe, a TOML file, or a model to fine-tune.")],
    train: options.TrainFiles,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model, the log, best.toml and the report go.")],
    trials: Annotated[int | None, Option(min=1, help="How many in all, with those already done.")] = None,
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
    retrain: Annotated[int, Option(min=0, metavar="K", help="Confirm the top K trials on three new seeds.")] = 0,
    log: options.Log = None,
    minutes: Annotated[float | None, Option(min=0, help="The time allowed. Give this, --trials, or both.")] = None,
    min_speed: Annotated[
        float | None, Option(min=0, metavar="N", help="The model must tag N tokens a second on one core.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Trials to run at once: 1, or in auto one for each core.")] = None,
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
    """Search recipe keys with hyperopt, and leave an ensemble of the trials. The same command resumes.

    Example: csw-ner search auto --train train.conll --dev dev.conll --minutes 10 --out search
    """
    from csw_ner.model.recipe import parse_assignments
    from csw_ner.search import load_space, run_search

    found = run_search(
        recipe,
        read_labelled(train, reading),
        read_labelled([dev], reading) if dev else None,
        load_space(space) if space else None,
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
        min_speed=min_speed,
        jobs=jobs,
        spark=spark,
        overrides=parse_assignments(assignments or ()),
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
        print(f"The model is {out / 'model'}, and the report {out / 'report.html'}")
