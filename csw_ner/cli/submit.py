import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.model import Opening, opens_a_model
from csw_ner.cli.shared import reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file, require_tokens
from csw_ner.errors import InputError
from csw_ner.storage.atomic import check_writable

logger = logging.getLogger(__name__)


@reads_corpora
@opens_a_model
def submit(
    model: options.Model,
    test: Annotated[Path, Argument(metavar="TEST", help="A corpus, labelled or not.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the submission goes.")],
    format: Annotated[
        Literal["calcs", "lince"], Option(help="calcs has a token and a label on each line; lince the label alone.")
    ] = "calcs",
    *,
    opening: Opening,
    reading: ReadOptions,
) -> None:
    """Tag a test corpus and write a shared-task submission.

    Example: csw-ner submit model test.conll --format lince --out ner_spa_eng.txt
    """
    sentences = require_tokens(read_file(test, reading, complete=True), test)
    if not sentences:
        raise InputError(f"{test} is empty.")
    check_writable(out, test, *filter(None, [reading.text]))
    tagger = opening.open(model, reading.encoding)
    csw_ner.write_corpus(out, tagger.predict(sentences), format)
    logger.info("Wrote %s sentences to %s", f"{len(sentences):,}", out)
