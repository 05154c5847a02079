import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import reads_corpora, recipe_with
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.display.terminal import show

logger = logging.getLogger(__name__)


@reads_corpora
def train(
    recipe: options.Recipe,
    train: options.TrainFiles,
    out: Annotated[Path, Option(metavar="DIR", help="Where the model goes.")],
    dev: Annotated[Path | None, Option(metavar="FILE", help="A labelled corpus to score each epoch on.")] = None,
    assignments: options.Assignments = None,
    gazetteer: options.MoreLists = None,
    teacher: options.Teacher = None,
    unlabelled: options.Unlabelled = None,
    seed: options.Seed = None,
    log: options.Log = None,
    force: options.Force = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    *,
    reading: ReadOptions,
) -> None:
    """Train a recipe, or fine-tune a model. If it is stopped, the same command resumes from the last epoch.

    Example: csw-ner train spanglish --train my-200-tweets.conll --out model
    """
    from csw_ner.scoring.tables import format_scores
    from csw_ner.training.assessment import assess

    chosen = recipe_with(recipe, assignments, teacher, unlabelled)
    sentences, held_out = read_labelled(train, reading), read_labelled([dev], reading) if dev else None
    names = csw_ner.load_gazetteer(*gazetteer or (), encoding=reading.encoding)
    csw_ner.configure(device=device, threads=threads, small_networks=chosen.is_small)
    tagger = csw_ner.train(chosen, sentences, held_out, gazetteer=names, seed=seed, out=out, force=force, log=log)
    logger.info("Saved the model in %s", out)
    if held_out:
        show(format_scores(tagger.evaluate(held_out)))
    else:
        scores, method = assess(tagger, chosen, sentences, names)
        show(f"{format_scores(scores)}\n{method}")
