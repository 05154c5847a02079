"""The commands that tag raw text."""

import logging
import socket
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from csw_ner.cli import options
from csw_ner.cli.shared import Opener, opens_a_model
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable
from csw_ner.files.lines import DEFAULT_ENCODING, STDIN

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
    languages: Annotated[bool, Option("--languages", help="Add each word's offsets and language id.")] = False,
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
    opening: Opener,
) -> None:
    """Find the entities in raw text, and write a result for each line or row, with the row's other fields.

    Example: echo "Vamos a Madrid this weekend" | csw-ner tag spanglish
    """
    from csw_ner.corpus.texts import read_texts
    from csw_ner.tagging.bulk import Tagging
    from csw_ner.tagging.formats import chosen_format, write
    from csw_ner.workers import Setup

    files, format, keep_going = files or [STDIN], chosen_format(format, out), on_error == "keep"
    for file in files:
        if file != STDIN and not Path(file).exists():
            raise InputError(f"There is no file {file}.")
    if choose and format != "label-studio":
        raise InputError("--choose picks texts for people to label, so it needs --format label-studio.")
    if languages and format == "label-studio":
        raise InputError("Label Studio's tasks have no place for --languages. Choose another --format.")
    if out is not None:
        check_writable(out)
    read = partial(
        read_texts, layout=input_format, column=column, separator=separator, encoding=encoding, keep_going=keep_going
    )
    tokenizer: Any = "whitespace" if tokenized else None
    tagging = Tagging(opening(model, encoding), format, tokenizer, explain, languages, min_score, keep_going)
    batches = tagging.run((record for file in files for record in read(file)), jobs, Setup.for_each_of(jobs))
    parquet_files = [
        file for file in files if (input_format or Path(file).suffix.lower()[1:]) == "parquet" or Path(file).is_dir()
    ]
    write(format, batches, out, parquet_files, choose)


logger = logging.getLogger(__name__)


@opens_a_model
def serve(
    model: options.Model,
    host: Annotated[
        str, Option(help="The address to listen on. Anyone who can reach it can use the model.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    min_score: options.MinScore = 0.0,
    encoding: options.Encoding = DEFAULT_ENCODING,
    *,
    opening: Opener,
) -> None:
    """Answer POST /tag over HTTP, with a page at / to try the model on.

    Example: csw-ner serve spanglish --port 8000
    """
    from csw_ner.integrations.server import create_app

    app = create_app(opening(model, encoding).tagger, min_score=min_score)
    import uvicorn

    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another.") from error
    # Without it, each answer on a connection that is kept open would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logger.info("Serving %s at http://%s:%d/", model, f"[{host}]" if is_ipv6 else host, listener.getsockname()[1])
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
