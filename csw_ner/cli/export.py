import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled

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
    from csw_ner.scoring.tables import format_comparison, percent
    from csw_ner.tagging.export import export_cost

    gold = read_labelled([dev], reading) if dev else None
    tagger = csw_ner.load(model)
    csw_ner.export(tagger, out, format=format, int8=int8, force=force)
    logger.info("Saved the model in %s", out)
    if gold:
        before, after, change = export_cost(tagger, csw_ner.load(out), gold)
        print(f"F1 goes from {percent(before)} to {percent(after)}: {format_comparison(change)}.")
