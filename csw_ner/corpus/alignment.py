"""Holding predictions against the sentences that they are for."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file
from csw_ner.corpus.relabelling import relabel, renamed
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.errors import InputError
from csw_ner.storage.lines import StrPath


def for_predictions(options: ReadOptions) -> ReadOptions:
    """The options describe the gold file. Predictions share its spelling of tags, but seldom its layout."""
    return replace(
        options, columns=None, text=None, field=None, offsets=None, rename=None, labelled_types=None, name_id=None
    )


def read_predictions(path: StrPath, gold: Sequence[Sentence], options: ReadOptions) -> list[Sentence]:
    """Read a corpus or a label-only file that must line up with `gold`."""
    predicted = read_file(path, for_predictions(options)).sentences
    check_aligned(gold, predicted, str(path))
    if predicted[0].tags is None:
        raise InputError(f"{path} has no column of tags such as O and B-PER.")
    # Predictions may use the gold file's old names or its new ones, and `*` must not take the new ones away.
    new_names = {name for choices in (options.rename or {}).values() for name in choices.split("|")}
    rename = {name: name for name in new_names} | dict(options.rename or {})
    return (
        relabel(predicted, {name: renamed(name, rename) for name in count_entities(predicted)}) if rename else predicted
    )


def check_aligned(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], name: str = "The predictions", role: str = "gold"
) -> None:
    """Raise at the first place where `predicted` departs from `gold`. Empty tokens match any."""
    for number, (wanted, found) in enumerate(zip_longest(gold, predicted), 1):
        if found is None:
            raise InputError(
                f"{name}: only {len(predicted):,} of {len(gold):,} sentences. "
                f"Sentence {number}{_line(wanted, 0, f', at {role} line ')} is the first one missing."
            )
        if wanted is None:
            raise InputError(f"{name}{_line(found, 0)}: the {role} data ends after {len(gold):,} sentences.")
        for position, (expected, token) in enumerate(zip(wanted.tokens, found.tokens)):
            if token and token != expected and _plain(token) != _plain(expected):
                raise InputError(
                    f"{name}{_line(found, position)}: found the token {token!r} where the {role} data has "
                    f"{expected!r} (sentence {number}{_line(wanted, position)})."
                )
        if len(found) != len(wanted):
            position = min(len(found), len(wanted))
            raise InputError(
                f"{name}{_line(found, position)}: sentence {number} has {len(found)} tokens, where the {role} "
                f"data has {len(wanted)}{_line(wanted, 0, ' from line ')}."
            )


def _plain(token: str) -> str:
    return unicodedata.normalize("NFC", token.strip())


def _line(sentence: Sentence, position: int, prefix: str = ", line ") -> str:
    if not sentence.lines:
        return ""
    return f"{prefix}{sentence.lines[position] if position < len(sentence) else sentence.lines[-1] + 1}"
