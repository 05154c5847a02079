import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

from csw_ner.cli import options
from csw_ner.corpus.reading import read_file, require_tokens
from csw_ner.corpus.survey import RARE_BELOW, Survey, survey
from csw_ner.errors import InputError
from csw_ner.storage.lines import DEFAULT_ENCODING


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Corpora or submissions.")],
    as_json: options.Json = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    columns: options.Columns = None,
    outside: options.Outside = "O",
    text: options.Tweets = None,
) -> None:
    """Show how files are read and what they hold. With --json, a line for each file.

    Example: csw-ner check train.conll dev.conll
    """
    read = {
        str(path): read_file(path, encoding=encoding, columns=columns, outside=outside, text=text) for path in files
    }
    for name, file in read.items():
        if not file.sentences:
            raise InputError(f"{name} is empty.")
        if file.layout.startswith("CALCS"):
            require_tokens(file, name)
    for name, file in read.items():
        found = survey(file, {other: read[other] for other in read if other != name})
        print(json.dumps(vars(found), ensure_ascii=False) if as_json else "\n  ".join([name, *_describe(found)]))


def _describe(found: Survey) -> Iterator[str]:
    yield f"format: {found.format}"
    yield f"{found.sentences:,} sentences, {found.tokens:,} tokens, {sum(found.entities.values()):,} entities"
    if found.entities:
        yield ", ".join(f"{name} {count:,}" for name, count in found.entities.items())
    if found.rare_types:
        yield f"types with under {RARE_BELOW} entities: {', '.join(found.rare_types)}"
    if lines := found.invalid_lines:
        yield f"entities that start with I-: {len(lines):,} (line {', '.join(map(str, lines[:10]))})"
    if found.duplicates:
        yield f"sentences that repeat an earlier one: {found.duplicates:,}"
    yield from (f"sentences also in {other}: {count:,}" for other, count in found.overlap.items() if count)
