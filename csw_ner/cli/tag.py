import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.model import open_model
from csw_ner.errors import InputError
from csw_ner.storage.lines import DEFAULT_ENCODING, STDIN


def tag(
    model: options.Model,
    file: Annotated[str, Argument(metavar="[FILE]", help="A text on each line. - is standard input.")] = STDIN,
    format: Annotated[Literal["jsonl", "conll", "html"], Option(help="What to write.")] = "jsonl",
    explain: Annotated[bool, Option("--explain", help="Add each word's gazetteer matches and gate weight.")] = False,
    tokenized: Annotated[bool, Option("--tokenized", help="Split at whitespace and nowhere else.")] = False,
    gazetteer: options.OtherLists = None,
    keep_gazetteer: options.KeepLists = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
    device: options.Device = "auto",
    threads: options.Threads = None,
    precision: options.Precision = None,
) -> None:
    """Find the entities in raw text, and write a result for each line.

    Example: echo "Vamos a Madrid this weekend" | csw-ner tag model
    """
    from csw_ner.display.tagged import as_conll, as_html
    from csw_ner.limits import MAX_TOKEN_CHARACTERS, check_sentence_size
    from csw_ner.storage.streaming import read_in_batches

    if file != STDIN and (not Path(file).exists() or Path(file).is_dir()):
        raise InputError(f"There is no file {file}.")
    tagger = open_model(model, gazetteer, keep_gazetteer, encoding, device, threads, precision)
    tokenizer = "whitespace" if tokenized else tagger.recipe.text.tokenizer

    def results() -> "Iterator[csw_ner.TaggedText]":
        for lines in read_in_batches(file, encoding):
            for number, line in lines:
                if len(line) > MAX_TOKEN_CHARACTERS:
                    check_sentence_size([t.text for t in csw_ner.tokenize(line, tokenizer)], f"{file}, line {number}")
            yield from tagger.tag([line for _, line in lines], explain=explain, tokenizer=tokenizer)
            sys.stdout.flush()

    if format == "html":
        sys.stdout.writelines(as_html(results()))
    elif format == "conll":
        sys.stdout.writelines(map(as_conll, results()))
    else:
        sys.stdout.writelines(_json_line(result) for result in results())


def _json_line(result: "csw_ner.TaggedText") -> str:
    # Some readers break lines at these three characters, so they stay escaped.
    line = json.dumps(result.to_dict(), ensure_ascii=False)
    return line.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").replace("\x85", r"\u0085") + "\n"
