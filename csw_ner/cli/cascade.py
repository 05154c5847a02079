import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.display.terminal import show

logger = logging.getLogger(__name__)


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
    from csw_ner.display.description import cascade_table
    from csw_ner.saving.format import MODEL_FORMAT

    gold, models = read_labelled([dev], reading), [csw_ner.load(name) for name in (small, large)]
    MODEL_FORMAT.check_target(out, force=force)
    tagger = csw_ner.cascade(models[0], models[1], gold, max_loss=max_loss / 100)
    tagger.save(out, force=force)
    logger.info("Saved the model in %s", out)
    points = tagger.record["cascade"]
    show(json.dumps({"points": points}) if as_json else cascade_table(points))
