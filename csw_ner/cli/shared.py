"""Groups of options that many commands take. Typer has no such groups, so a decorator adds each to the signature."""

import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.corpus.layouts.base import Offsets, ReadOptions
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING

Command = Callable[..., None]


def _reading(
    encoding: options.Encoding = DEFAULT_ENCODING,
    columns: Annotated[
        str | None, Option(help="The corpus's columns, as in token,lang,pos,label. _ skips one.")
    ] = None,
    outside: Annotated[str, Option(help="The label of words outside every entity.")] = "O",
    text: Annotated[
        Path | None, Option(metavar="FILE", help="The tweets (id, user, text) for a CALCS file of offsets.")
    ] = None,
    field: Annotated[str | None, Option(help="The JSON field, or CoNLL-U key, that holds the labels.")] = None,
    tag_names: Annotated[str | None, Option(help="The tags that 0, 1, 2 stand for, as in O,B-PER,I-PER.")] = None,
    offsets: Annotated[Offsets | None, Option(help="What the offsets of spans count.")] = None,
    rename: Annotated[str | None, Option(help="New names for the corpus's types, as in GROUP=ORG,MISC=O.")] = None,
    labelled_types: Annotated[str | None, Option(help="The only types that the corpus labels, as in PER,LOC.")] = None,
    name_id: Annotated[str | None, Option(help="The language id that marks names with no type, such as ne.")] = None,
) -> ReadOptions:
    names = parse_renaming(rename)
    return ReadOptions(encoding, columns, outside, text, field, tag_names, offsets, names, labelled_types, name_id)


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
    """The options that describe a corpus reach the command as one argument, `reading`."""
    return with_group(command, _reading, "reading")


def computes(command: Command) -> Command:
    """`--threads`, for a command that has no other choice to make about how it runs."""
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


def recipe_with(
    name: str, assignments: list[str] | None, teacher: str | None, unlabelled: list[Path] | None
) -> "csw_ner.Recipe":
    """With the values of `--set`, `--teacher` and `--unlabelled`."""
    from csw_ner.recipes.keys import parse_assignments

    recipe = csw_ner.load_recipe(
        name, parse_assignments(assignments or ()) | ({"teacher.model": teacher} if teacher else {})
    )
    key = "teacher.text" if recipe.teacher.model else "pretraining.text"
    return recipe.with_values({key: unlabelled}) if unlabelled else recipe
