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
from csw_ner.corpus.sentence import count_entities
from csw_ner.corpus.writing import CALCS_TYPES
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable

logger = logging.getLogger(__name__)


@reads_corpora
@opens_a_model
def submit(
    model: options.Model,
    test: Annotated[Path, Argument(metavar="TEST", help="A corpus, labelled or not.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the submission goes.")],
    format: Annotated[
        Literal["calcs", "lince"] | None,
        Option(help="calcs, the default, has a token and a label on each line; lince the label alone."),
    ] = None,
    *,
    opening: Opening,
    reading: ReadOptions,
) -> None:
    """Tag a test corpus and write a shared-task submission.

    Example: csw-ner submit model test.conll --format lince --out ner_spa_eng.txt
    """
    check_writable(out)
    file = read_file(test, reading, complete=True)
    sentences = require_tokens(file, test)
    if not sentences:
        raise InputError(f"{test} is empty.")

    tagger = opening.open(model, reading.encoding)
    predicted = tagger.predict(sentences)
    foreign = sorted(set(count_entities(predicted)) - set(CALCS_TYPES))
    if foreign and format != "lince" and (format or file.layout.startswith("CALCS")):
        logger.warning(
            "CALCS has no type %s, and its scorer will crash on this file. Its types: %s.",
            " or ".join(foreign),
            ", ".join(CALCS_TYPES),
        )
    csw_ner.write_corpus(out, predicted, format or "calcs")
    logger.info("Wrote %s sentences to %s", f"{len(sentences):,}", out)
