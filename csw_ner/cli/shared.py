"""Groups of options that many commands take. Typer has no such groups, so a decorator adds each to the signature."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.corpus.layouts.base import Offsets, ReadOptions
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING

if TYPE_CHECKING:
    from csw_ner.tagging.opening import Opening

Command = Callable[..., None]
Opener = Callable[[str, str], "Opening"]
"""Given a model's name and the encoding of the lists, it describes how to open that model."""


def _reading(
    encoding: options.Encoding = DEFAULT_ENCODING,
    columns: Annotated[
        str | None, Option(help="The corpus's columns, as in token,lang,pos,label. _ skips one.")
    ] = None,
    outside: Annotated[list[str] | None, Option(help="The labels of words outside every entity, as in N,none.")] = None,
    text: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The tweets (id, user, text) for CALCS offsets. Can be repeated."),
    ] = None,
    keep_deleted: Annotated[
        bool, Option("--keep-deleted", help="In a test file, keep the rows of tweets that --text lacks. They get O.")
    ] = False,
    field: Annotated[str | None, Option(help="The JSON field, or CoNLL-U key, that holds the labels.")] = None,
    tag_names: Annotated[str | None, Option(help="The tags that 0, 1, 2 stand for, as in O,B-PER,I-PER.")] = None,
    offsets: Annotated[Offsets | None, Option(help="What the offsets of spans count.")] = None,
    rename: Annotated[str | None, Option(help="New names for the corpus's types, as in GROUP=ORG,MISC=O.")] = None,
    labelled_types: Annotated[str | None, Option(help="The only types that the corpus labels, as in PER,LOC.")] = None,
    name_id: Annotated[str | None, Option(help="The language id that marks names with no type, such as ne.")] = None,
) -> ReadOptions:
    layout = encoding, columns, ",".join(outside or ["O"]), text or None, field, tag_names, offsets
    return ReadOptions(*layout, parse_renaming(rename), labelled_types, name_id, keep_deleted)


def parse_renaming(pairs: str | None) -> dict[str, str]:
    parts = [[side.strip() for side in pair.split("=")] for pair in pairs.split(",")] if pairs else []
    if any(len(sides) != 2 for sides in parts):
        raise InputError(f"--rename takes OLD=NEW, with commas between, not '{pairs}'.")
    return {sides[0]: sides[1] for sides in parts}


def _threads(threads: options.Threads = None) -> None:
    if threads is not None:
        os.environ["OMP_NUM_THREADS"] = str(threads)  # for the libraries that are loaded later, such as torch
        csw_ner.configure(threads=threads)


def reads_corpora(command: Command) -> Command:
    """Add the options that describe a corpus. They reach the command as one argument, `reading`."""
    return with_group(command, _reading, "reading")


def computes(command: Command) -> Command:
    """Add `--threads` to a command that has no other choice to make about how it runs."""
    return with_group(command, _threads, None)


def with_group(command: Command, group: Callable[..., Any], argument: str | None) -> Command:
    added = inspect.signature(group).parameters
    kept = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != argument]
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in [*kept, *added.values()]]

    @wraps(command)
    def run(**given: Any) -> None:
        value = group(**{name: given.pop(name) for name in added})
        command(**given, **({argument: value} if argument else {}))

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_text(recipe: "csw_ner.Recipe", teacher: str | None, unlabelled: list[Path] | None) -> "csw_ner.Recipe":
    """Apply `--teacher` and `--unlabelled`. The text goes to the teacher or, with none, to the transformers."""
    recipe = recipe.with_values({"teacher.model": teacher} if teacher else {})
    key = "teacher.text" if recipe.teacher.model else "pretraining.text"
    return recipe.with_values({key: unlabelled}) if unlabelled else recipe


def with_languages_from(model: str | None, sentences: list[Sentence]) -> list[Sentence]:
    """Apply `--languages-from`, whose ids take the place of any that the corpus has."""
    if model is None:
        return sentences
    predicted = csw_ner.load(model).predict(sentences, languages=True)
    return [replace(sentence, languages=own.languages) for sentence, own in zip(sentences, predicted)]


def _opening(
    gazetteer: options.OtherLists = None,
    keep_gazetteer: options.KeepLists = True,
    overlay: options.Overlay = None,
    fuzzy: Annotated[
        bool, Option("--fuzzy", help="Also find an overlay's or lookup's names when mistyped, joined or in the plural.")
    ] = False,
    pattern: Annotated[
        list[str] | None,
        Option(metavar="TYPE=REGEX", help="A form that is always found as this type. Can be repeated."),
    ] = None,
    outside_bias: Annotated[
        float, Option(help="Added to the model's bias on O. Below 0 finds more entities, and above 0 fewer.")
    ] = 0.0,
    device: options.Device = "auto",
    threads: options.Threads = None,
    precision: options.Precision = None,
) -> "Opener":
    from csw_ner.tagging.opening import Opening

    csw_ner.configure(device=device)
    _threads(threads)
    changes = gazetteer or (), keep_gazetteer, overlay or (), fuzzy, outside_bias, precision, pattern or ()
    return lambda model, encoding: Opening(model, *changes, encoding=encoding)


def opens_a_model(command: Command) -> Command:
    """Add the options that change a model for tagging. They reach the command as one argument, `opening`."""
    return with_group(command, _opening, "opening")
