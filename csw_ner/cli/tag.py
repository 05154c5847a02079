from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from csw_ner.cli import options
from csw_ner.cli.model import Opening, opens_a_model
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable
from csw_ner.files.lines import DEFAULT_ENCODING, STDIN
from csw_ner.runtime import threads_for_each

_FILES = "A text on each line, or .csv, .tsv, .jsonl or .parquet, compressed or not. Standard input by default."


@opens_a_model
def tag(
    model: options.Model,
    files: Annotated[list[str] | None, Argument(metavar="[FILE...]", help=_FILES)] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write it whole or not at all, in place of printing.")
    ] = None,
    format: Annotated[
        Literal["jsonl", "conll", "html", "parquet", "label-studio"] | None,
        Option(help="What to write: by default what the suffix of --out says, or else jsonl."),
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add each word's gazetteer matches and gate weight.")] = False,
    min_score: options.MinScore = 0.0,
    choose: Annotated[
        int | None, Option(min=1, metavar="N", help="For label-studio: keep the N texts most worth labelling.")
    ] = None,
    column: Annotated[
        str | None, Option(help="The texts' column or field, as in user.bio. A number means that there is no heading.")
    ] = None,
    input_format: Annotated[
        Literal["lines", "csv", "tsv", "jsonl", "parquet"] | None, Option(help="If FILE's suffix does not give it.")
    ] = None,
    separator: Annotated[str | None, Option(help="The character between a CSV file's columns, if in doubt.")] = None,
    tokenized: Annotated[bool, Option("--tokenized", help="Split at whitespace and nowhere else.")] = False,
    on_error: Annotated[
        Literal["stop", "keep"], Option(help="With keep, a bad row gives a line with `error`, and the run goes on.")
    ] = "stop",
    jobs: Annotated[int, Option(min=1, help="Processes to tag in. The order is kept.")] = 1,
    encoding: options.Encoding = DEFAULT_ENCODING,
    *,
    opening: Opening,
) -> None:
    """Find the entities in raw text, and write a result for each line or row, with the row's other fields.

    Example: echo "Vamos a Madrid this weekend" | csw-ner tag spanglish
    """
    from csw_ner.bulk.formats import chosen_format, write
    from csw_ner.bulk.running import Tagging
    from csw_ner.corpus.texts import read_texts

    files, format, keep_going = files or [STDIN], chosen_format(format, out), on_error == "keep"
    for file in files:
        if file != STDIN and not Path(file).exists():
            raise InputError(f"There is no file {file}.")
    if choose and format != "label-studio":
        raise InputError("--choose picks texts for people to label, so it needs --format label-studio.")
    if out is not None:
        check_writable(out)
    read = partial(
        read_texts, layout=input_format, column=column, separator=separator, encoding=encoding, keep_going=keep_going
    )
    open_tagger = partial(replace(opening, threads=threads_for_each(opening.threads, jobs)).open, model, encoding)
    tagging = Tagging(open_tagger, format, "whitespace" if tokenized else None, explain, min_score, keep_going)
    batches = tagging.run((record for file in files for record in read(file)), jobs)
    parquet_files = [
        file for file in files if (input_format or Path(file).suffix.lower()[1:]) == "parquet" or Path(file).is_dir()
    ]
    write(format, batches, out, parquet_files, choose)
