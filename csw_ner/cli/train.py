import logging
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.errors import InputError
from csw_ner.storage.lines import DEFAULT_ENCODING

logger = logging.getLogger(__name__)


def train(
    recipe: options.Recipe,
    train: options.TrainFiles,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model goes.")],
    dev: Annotated[Path | None, Option(metavar="FILE", help="A labelled corpus to score each epoch on.")] = None,
    assignments: options.Assignments = None,
    gazetteer: options.MoreLists = None,
    teacher: Annotated[
        str | None, Option(metavar="MODEL", help="Distil this model, or one trained first from this recipe.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Text for the teacher to label. Can be repeated.")
    ] = None,
    seed: options.Seed = None,
    force: options.Force = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    columns: options.Columns = None,
    outside: options.Outside = "O",
    text: options.Tweets = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
) -> None:
    """Train a model. If it is stopped, the same command resumes from the last epoch.

    Example: csw-ner train small --train train.conll --dev dev.conll --out model
    """
    from csw_ner.recipes.loading import parse_assignments
    from csw_ner.scoring.tables import format_scores

    teaching = {key: value for key, value in (("teacher.model", teacher), ("teacher.text", unlabelled)) if value}
    chosen = csw_ner.load_recipe(recipe, parse_assignments(assignments or ()) | teaching)
    read = partial(read_labelled, encoding=encoding, columns=columns, outside=outside, text=text)
    sentences, held_out = read(*train), read(dev) if dev else None
    names = csw_ner.load_gazetteer(*gazetteer or (), encoding=encoding)
    csw_ner.configure(device=device, threads=threads, small_networks=chosen.is_small)
    tagger = csw_ner.train(chosen, sentences, held_out, gazetteer=names, seed=seed, out=out, force=force)
    logger.info("Saved the model in %s", out)
    if held_out:
        print(format_scores(tagger.evaluate(held_out)))


def read_labelled(
    *paths: Path, encoding: str, columns: str | None, outside: str, text: Path | None
) -> "list[csw_ner.Sentence]":
    sentences = []
    for path in paths:
        found = csw_ner.read_corpus(path, encoding=encoding, columns=columns, outside=outside, text=text)
        if not found:
            raise InputError(f"{path} is empty.")
        if found[0].tags is None:
            raise InputError(
                f"{path} has no column of tags such as O and B-PER. "
                "If it does, name its columns, as in --columns token,label."
            )
        sentences += found
    return sentences
