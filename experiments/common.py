"""What the experiment scripts share: their options, their logging and where their results go."""

import argparse
import json
import logging
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import csw_ner
from csw_ner.corpus.alignment import read_predictions
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.recipes.loading import parse_assignments
from csw_ner.scoring.tables import format_comparison, percent
from csw_ner.storage.atomic import write_text
from csw_ner.storage.hashing import hash_value

Sentences = list[csw_ner.Sentence]
Table = tuple[list[str], list[list[str]]]

RESULTS = Path(__file__).parent / "results"


def parser(description: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("data", type=Path, help="the data folder, laid out as in experiments/README.md")
    options.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a recipe key")
    options.add_argument("--runs", type=Path, default=Path("runs"), help="where models and checkpoints go")
    options.add_argument("--results", type=Path, default=RESULTS, help="where tables and predictions go")
    options.add_argument("--threads", type=int)
    return options


def start(options: argparse.ArgumentParser, *, small_networks: bool = False) -> argparse.Namespace:
    args = options.parse_args()
    args.overrides = parse_assignments(args.set)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("csw_ner").setLevel(logging.INFO)
    csw_ner.configure(threads=args.threads, small_networks=small_networks)
    return args


def trained(recipe: csw_ner.Recipe, out: Path, *data: object, **options: object) -> "csw_ner.Tagger":
    """The model at `out`, trained first if it is not there. So a killed script goes on where it stopped."""
    if not out.exists():
        return csw_ner.train(recipe, *data, out=out, **options)
    tagger = csw_ner.load(out)
    settled = {"text.casing": tagger.recipe.text.casing, "decoder.outside_bias": tagger.recipe.decoder.outside_bias}
    if csw_ner.load_recipe(recipe, settled) != tagger.recipe:
        raise SystemExit(f"{out} holds a model of another recipe. Remove it, or choose another --runs.")
    return tagger


def remembered(args: argparse.Namespace, key: object, measure: Callable[[], Any]) -> Any:
    """The result of `measure`, kept under --runs: for models that are wanted for their scores alone."""
    file = args.runs / "scores" / f"{hash_value(repr(key))[:24]}.json"
    if not file.exists():
        write_text(file, json.dumps(measure()))
    return json.loads(file.read_bytes())


def dev_f1(args: argparse.Namespace, recipe: csw_ner.Recipe, train: Sentences, dev: Sentences) -> float:
    return remembered(args, recipe, lambda: csw_ner.train(recipe, train, dev).record["dev_f1"])


def teacher(args: argparse.Namespace, name: str) -> dict[str, object]:
    """The recipe keys with which a model in --runs teaches. The labels of the other tweets are not read."""
    return {"teacher.model": args.runs / name, "teacher.text": [str(args.data / "wnut17/wnut17train.conll")]}


def write_tags(args: argparse.Namespace, name: str, tagger: "csw_ner.Tagger") -> Sentences:
    """Write a model's labels for eng-spa's test and dev sets, and return dev as it tagged it."""
    data, results = args.data / "eng-spa", args.results / "eng-spa"
    dev = tagger.predict(data / "dev.conll")
    csw_ner.write_corpus(results / f"dev/{name}.txt", dev, "lince")
    csw_ner.write_corpus(results / f"{name}.txt", tagger.predict(data / "test.conll"), "lince")
    return dev


def dev_tags(args: argparse.Namespace, name: str, dev: Sentences) -> Sentences:
    """Dev as a recipe tagged it, from the labels that `write_tags` left."""
    return read_predictions(args.results / f"eng-spa/dev/{name}.txt", dev, ReadOptions())


def held_against(gold: Sentences, name: str, predicted: Sentences, others: dict[str, Sentences]) -> Table:
    rows = [[name, percent(csw_ner.score(gold, predicted).f1), ""]]
    for other, tags in others.items():
        gap = format_comparison(csw_ner.compare(gold, predicted, tags))
        rows.append([other, percent(csw_ner.score(gold, tags).f1), gap])
    return ["", "Dev F1", f"{name} minus this"], rows


def by_seed(scores: dict[str, list[float]]) -> Table:
    """Each mean is held against the first row's."""
    first = next(iter(scores.values()))
    rows = [
        [name, *map(percent, [*f1, mean(f1)]), f"{100 * (mean(f1) - mean(first)):+.1f}" * (f1 is not first)]
        for name, f1 in scores.items()
    ]
    return ["Dev F1", *(f"Seed {seed}" for seed in range(len(first))), "Mean", "Change"], rows


def report(path: Path, *paragraphs: str) -> None:
    text = "\n\n".join(paragraphs) + "\n"
    write_text(path, text)
    print(text)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}"
