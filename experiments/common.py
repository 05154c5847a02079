"""What the experiment scripts share: their options, their logging and where their results go."""

import argparse
import logging
import os
import platform
import re
from pathlib import Path

import csw_ner
from csw_ner.recipes.loading import parse_assignments
from csw_ner.storage.atomic import write_text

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
    if csw_ner.load_recipe(recipe, {"text.casing": tagger.recipe.text.casing}) != tagger.recipe:
        raise SystemExit(f"{out} holds a model of another recipe. Remove it, or choose another --runs.")
    return tagger


def report(path: Path, *paragraphs: str) -> None:
    text = "\n\n".join(paragraphs) + "\n"
    write_text(path, text)
    print(text)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()}"
