import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import reads_corpora, with_text
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.errors import InputError
from csw_ner.reports.terminal import show


@reads_corpora
def benchmark(
    *,
    recipes: Annotated[list[str] | None, Argument(metavar="RECIPE...", help="Recipes, or models to fine-tune.")] = None,
    train: options.TrainFiles,
    dev: Annotated[Path | None, Option(metavar="FILE", help="A labelled corpus to choose epochs on.")] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="The labelled corpus to score. Dev by default.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="How many. 3 by default, or 1 with --folds.")] = None,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate on this many parts of the training data.")] = None,
    variants: Annotated[
        list[str] | None,
        Option("--variant", metavar="KEY=VALUE", help="Also run each recipe with this key changed. Can be repeated."),
    ] = None,
    predictions: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="Another tool's tags for the scored corpus. Repeat a name for its seeds."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the runs, their tags, the tables and a plot here.")
    ] = None,
    jobs: Annotated[int, Option(min=1, help="Runs at once.")] = 1,
    spark: options.Spark = None,
    as_json: options.Json = False,
    assignments: options.Assignments = None,
    gazetteer: options.MoreLists = None,
    teacher: options.Teacher = None,
    unlabelled: options.Unlabelled = None,
    seed: Annotated[int, Option(min=0, help="The first seed.")] = 0,
    force: options.Force = False,
    device: options.Device = "auto",
    threads: Annotated[int | None, Option(min=1, help="CPU threads for each run. Its share by default.")] = None,
    reading: ReadOptions,
) -> None:
    """Train systems over seeds or folds, and compare each with the first. With --out, the same command resumes.

    Example: csw-ner benchmark small spanglish --train train.conll --dev dev.conll --seeds 3 --out benchmark
    """
    from csw_ner.benchmark import run_benchmark
    from csw_ner.benchmark.reports import as_markdown
    from csw_ner.corpus.alignment import read_predictions
    from csw_ner.model.recipe import parse_assignments
    from csw_ner.training.start import with_keys_where_known

    recipes = recipes or []
    if len(set(recipes)) < len(recipes):
        raise InputError("A recipe is named twice. To compare two settings of one, use --variant.")
    keys = parse_assignments(assignments or ())
    chosen = with_keys_where_known({name: csw_ner.load_recipe(name) for name in recipes}, keys)
    chosen = {name: with_text(recipe, teacher, unlabelled) for name, recipe in chosen.items()}
    varied = {variant: with_keys_where_known(chosen, parse_assignments([variant])) for variant in variants or ()}
    systems = {}
    for name, recipe in chosen.items():
        systems[name] = recipe
        for variant, own in varied.items():
            if recipe.has_key(variant.partition("=")[0].strip()):
                systems[f"{name}, {variant}"] = own[name]
    sentences = read_labelled(train, reading)
    held_out, scored = (read_labelled([file], reading) if file else None for file in (dev, test))
    others = defaultdict(list)
    for name, _, file in (given.partition("=") for given in predictions or ()):
        if not (name and file):
            raise InputError(f"--predictions takes NAME=FILE, not '{name}'.")
        others[name].append(read_predictions(file, scored or held_out or sentences, reading))
    found = run_benchmark(
        systems,
        sentences,
        held_out,
        test=scored,
        predictions=others,
        seeds=seeds,
        folds=folds,
        first_seed=seed,
        gazetteer=csw_ner.load_gazetteer(*gazetteer or (), encoding=reading.encoding),
        out=out,
        force=force,
        jobs=jobs,
        spark=spark,
        device=device,
        threads=threads,
    )
    show(json.dumps(found.to_dict()) if as_json else as_markdown(found))
