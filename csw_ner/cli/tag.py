import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.model import open_model
from csw_ner.display.terminal import json_line, printable
from csw_ner.errors import InputError
from csw_ner.storage.lines import DEFAULT_ENCODING, STDIN


def tag(
    model: options.Model,
    file: Annotated[
        str,
        Argument(metavar="[FILE]", help="A text on each line, or a .csv, .tsv or .jsonl file. - is standard input."),
    ] = STDIN,
    format: Annotated[Literal["jsonl", "conll", "html"], Option(help="What to write.")] = "jsonl",
    explain: Annotated[bool, Option("--explain", help="Add each word's gazetteer matches and gate weight.")] = False,
    column: Annotated[
        str | None, Option(help="The texts' column or field, if not `text`. A number means that there is no heading.")
    ] = None,
    input_format: Annotated[
        Literal["lines", "csv", "tsv", "jsonl"] | None, Option(help="FILE's layout, if its suffix does not give it.")
    ] = None,
    separator: Annotated[str | None, Option(help="The character between a CSV file's columns, if in doubt.")] = None,
    tokenized: Annotated[bool, Option("--tokenized", help="Split at whitespace and nowhere else.")] = False,
    gazetteer: options.OtherLists = None,
    keep_gazetteer: options.KeepLists = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = "auto",
    threads: options.Threads = None,
    precision: options.Precision = None,
) -> None:
    """Find the entities in raw text, and write a result for each line or row. JSON lines keep a row's other fields.

    Example: echo "Vamos a Madrid this weekend" | csw-ner tag model
    """
    from csw_ner.corpus.texts import Record, read_texts
    from csw_ner.limits import MAX_TOKEN_CHARACTERS, check_tokens
    from csw_ner.storage.streaming import in_batches

    if file != STDIN and (not Path(file).exists() or Path(file).is_dir()):
        raise InputError(f"There is no file {file}.")
    tagger = open_model(model, gazetteer, keep_gazetteer, encoding, device, threads, precision)
    tokenizer = "whitespace" if tokenized else tagger.recipe.text.tokenizer

    def records() -> Iterator[Record]:
        for record in read_texts(file, layout=input_format, column=column, separator=separator, encoding=encoding):
            if len(record.joined) > MAX_TOKEN_CHARACTERS:
                text = record.text
                tokens = [t.text for t in csw_ner.tokenize(text, tokenizer)] if isinstance(text, str) else text
                check_tokens(tokens, f"{file}, line {record.line}")
            yield record

    def results() -> "Iterator[tuple[csw_ner.TaggedText, dict[str, Any]]]":
        for batch in in_batches(records(), lambda record: len(record.joined)):
            tagged = tagger.tag([record.text for record in batch], explain=explain, tokenizer=tokenizer)
            yield from zip(tagged, (record.fields for record in batch))
            sys.stdout.flush()

    # In a file the text must stay as it came. JSON escapes control characters either way.
    guarded = printable if sys.stdout.isatty() else str
    if format == "html":
        from csw_ner.display.tagged import as_html

        sys.stdout.writelines(map(guarded, as_html(result for result, _ in results())))
    elif format == "conll":
        from csw_ner.display.tagged import as_conll

        sys.stdout.writelines(guarded(as_conll(result)) for result, _ in results())
    else:
        sys.stdout.writelines(_json_line(result.to_dict(), fields) for result, fields in results())


def _json_line(result: dict[str, Any], fields: dict[str, Any]) -> str:
    """A field that the result would overwrite moves aside, as `entities` does to `input_entities`."""
    merged = dict(fields)
    for key, value in result.items():
        if key in fields and (key != "text" or fields[key] != value):
            aside = f"input_{key}"
            while aside in merged:
                aside = f"input_{aside}"
            merged[aside] = fields[key]
        merged[key] = value
    return json_line(merged) + "\n"
