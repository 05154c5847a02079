import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from csw_ner.cli import options
from csw_ner.cli.shared import Opener, computes, opens_a_model, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.files.atomic import check_writable, write_text
from csw_ner.reports.terminal import show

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
    languages: Annotated[bool, Option("--languages", help="Submit each word's language id, not its tag.")] = False,
    *,
    opening: Opener,
    reading: ReadOptions,
) -> None:
    """Tag a test corpus and write a shared-task submission. FILE.json gets the record from which to make it again.

    Example: csw-ner submit model test.conll --format lince --out ner_spa_eng.txt
    """
    from csw_ner.submissions import submitting

    submitting.check_places(out)
    sentences = submitting.read_test(test, reading)
    is_for_calcs = format == "calcs" or (format is None and reading.text is not None)
    opened = opening(model, reading.encoding)
    submitting.write_submission(opened, sentences, out, format or "calcs", languages, is_for_calcs)
    logger.info("Wrote %s sentences to %s", f"{len(sentences):,}", out)


def reproduce(
    record: Annotated[Path, Argument(metavar="RECORD", help="The .json file that submit wrote beside a submission.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the new submission goes.")],
    data: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Where to look for the inputs. Can be repeated.")
    ] = None,
    as_json: options.Json = False,
    threads: Annotated[int | None, Option(min=1, help="CPU threads, in place of the recorded number.")] = None,
) -> None:
    """Train and submit again from a record, and compare. It resumes if stopped, and exits with 1 if the files differ.

    Example: csw-ner reproduce ner_spa_eng.txt.json --data corpora --out again.txt
    """
    from csw_ner.submissions import reproducing
    from csw_ner.submissions.display import format_difference

    found = reproducing.reproduce(record, out, data=data or (), threads=threads)
    verdict = f"{out} is identical to the recorded submission."
    lines = [verdict if found.identical else format_difference(found.difference, ("recorded", "new"))]
    lines += [
        f"The set-up differs in {name}: {then} then, {now} now." for name, (then, now) in found.setup_changes.items()
    ]
    show(json.dumps(found.to_dict()) if as_json else "\n".join(lines))
    raise Exit(0 if found.identical else 1)


@computes
@reads_corpora
def diff(
    first: Annotated[Path, Argument(metavar="A", help="A submission, in either layout.")],
    second: Annotated[Path, Argument(metavar="B", help="Another.")],
    corpus: Annotated[Path | None, Option(metavar="FILE", help="The test file, for its text and any labels.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write every change as a web page.")] = None,
    as_json: options.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show the sentences and entities that differ between two submissions. It exits with 1 if any do.

    Example: csw-ner diff old.txt new.txt --corpus dev.conll
    """
    from csw_ner.submissions.differences import diff_files
    from csw_ner.submissions.display import difference_page, format_difference
    from csw_ner.submissions.submitting import read_test

    if html:
        check_writable(html)
    found = diff_files(
        first, second, read_test(corpus, replace(reading, cuts_at_spans=True)) if corpus else None, reading
    )
    if html:
        write_text(html, difference_page(found, (str(first), str(second))))
    show(json.dumps(found.to_dict()) if as_json else format_difference(found, ("A", "B")))
    raise Exit(0 if found.identical else 1)
