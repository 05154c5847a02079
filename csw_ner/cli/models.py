"""The commands that describe a model, or make another from it without training."""

import json
import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.reports.terminal import show


@computes
def describe(model: options.Model) -> None:
    """Print a model's layers, sizes, scores and recipe.

    Example: csw-ner describe spanglish
    """
    from csw_ner.model.sources import open_model
    from csw_ner.reports import description

    show(description.describe(open_model(model)))


logger = logging.getLogger(__name__)


@computes
@reads_corpora
def export(
    model: options.Model,
    out: Annotated[Path, Option(metavar="DIR", help="Where the exported model goes.")],
    format: Annotated[Literal["onnx", "transformers"], Option(help="The runtime that it is for.")] = "onnx",
    int8: Annotated[bool, Option("--int8", help="Make transformers smaller and faster, with 8-bit weights.")] = False,
    dev: Annotated[Path | None, Option(metavar="FILE", help="A labelled corpus, to report the change in F1.")] = None,
    force: options.Force = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a model that tags in ONNX Runtime, with no TensorFlow, or one for transformers.

    Example: csw-ner export model --out quick-model --int8 --dev dev.conll
    """
    from csw_ner.reports.tables import format_comparison, percent
    from csw_ner.tagging.export import export_cost

    gold = read_labelled([dev], reading) if dev else None
    tagger = csw_ner.load(model)
    csw_ner.export(tagger, out, format=format, int8=int8, force=force)
    logger.info("Saved the model in %s", out)
    if gold:
        before, after, change = export_cost(tagger, csw_ner.load(out), gold)
        print(f"F1 goes from {percent(before)} to {percent(after)}: {format_comparison(change)}.")


@computes
@reads_corpora
def cascade(
    small: Annotated[str, Argument(metavar="SMALL", help="A quick model, which tags every sentence.")],
    large: Annotated[str, Argument(metavar="LARGE", help="A more accurate one, for the sentences that SMALL doubts.")],
    dev: Annotated[Path, Option(metavar="FILE", help="A labelled corpus, to choose the threshold on.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the model goes.")],
    max_loss: Annotated[float, Option(min=0, max=100, help="How many points of LARGE's F1 may be lost.")] = 0.5,
    as_json: options.Json = False,
    force: options.Force = False,
    *,
    reading: ReadOptions,
) -> None:
    """Join two models into one, for nearly the accuracy of the large one at a share of its cost.

    Example: csw-ner cascade fast-model best-model --dev dev.conll --out cascade
    """
    from csw_ner.model.model import MODEL_FORMAT
    from csw_ner.reports.description import cascade_table

    gold, models = read_labelled([dev], reading), [csw_ner.load(name) for name in (small, large)]
    MODEL_FORMAT.check_target(out, force=force)
    tagger = csw_ner.cascade(models[0], models[1], gold, max_loss=max_loss / 100)
    tagger.save(out, force=force)
    logger.info("Saved the model in %s", out)
    points = tagger.record["cascade"]
    show(json.dumps({"points": points}) if as_json else cascade_table(points))
