"""The `csw-ner` command. Each command imports what it needs when it runs, so `--help` is instant."""

import logging
import os
import sys
from typing import Annotated

import typer

from csw_ner import __version__
from csw_ner.cli import (
    benchmark,
    check,
    corpora,
    gazetteer,
    models,
    ports,
    queries,
    score,
    search,
    submit,
    tag,
    train,
    vectors,
)
from csw_ner.errors import InputError
from csw_ner.files.protection import protecting_inputs
from csw_ner.reports.terminal import printable

_READER_HAS_GONE = 141  # the status of `cat` in that case: 128 + SIGPIPE, a signal that Windows has no name for

app = typer.Typer(
    help="Find named entities in text that switches language mid-sentence.\n\nExample: csw-ner demo --out demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    train.demo,
    train.fetch,
    check.check,
    corpora.split,
    corpora.convert,
    train.train,
    tag.tag,
    tag.serve,
    models.describe,
    submit.submit,
    submit.reproduce,
    submit.diff,
    score.score,
    search.search,
    benchmark.benchmark,
    models.cascade,
    models.export,
):
    app.command()(command)
for group in (vectors.app, gazetteer.app, ports.app, queries.app):
    app.add_typer(group, no_args_is_help=True)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"csw-ner {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    context.with_resource(protecting_inputs())


class _Messages(logging.Handler):
    """Looks up stderr for each message, since a progress bar replaces it to keep its place at the bottom."""

    def emit(self, record: logging.LogRecord) -> None:
        print(
            ("Warning: " if record.levelno >= logging.WARNING else "") + printable(record.getMessage()), file=sys.stderr
        )


def main() -> None:
    logger = logging.getLogger("csw_ner")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="csw-ner")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os._exit(_READER_HAS_GONE)
    except (InputError, OSError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
