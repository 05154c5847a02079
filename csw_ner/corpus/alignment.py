"""Holding predictions against the sentences that they are for."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, zip_longest

from csw_ner.corpus.folding import fold
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.layouts.json_rows import is_json
from csw_ner.corpus.layouts.roles import columns_of_gold, find_roles
from csw_ner.corpus.layouts.rows import split_rows
from csw_ner.corpus.reading import read_file
from csw_ner.corpus.relabelling import relabel, renamed
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath, read_lines
from csw_ner.files.tables import Remarks


def for_predictions(options: ReadOptions) -> ReadOptions:
    """Return the options for reading predictions, given those that describe the gold file.

    Predictions share its spelling of tags, but seldom its layout.
    """
    return ReadOptions(
        options.encoding, None, options.outside, field=options.field, tag_names=options.tag_names, are_predictions=True
    )


def gold_before_predictions(path: StrPath, options: ReadOptions) -> ReadOptions:
    """Return the options that read the gold tags of a file that holds the predicted ones too."""
    lines = list(read_lines(path, options.encoding, long_json=True))
    if options.columns or (options.field and is_json(lines)):
        return options
    table = None if is_json(lines) else split_rows(lines, options.outside, Remarks(path))
    columns = table and table.rows and columns_of_gold(find_roles(table, options, Remarks(path)), table, options)
    if not columns:
        raise InputError(
            f"{path} does not have two columns of tags, gold and then predicted. Give the predictions as a second "
            "file, or --model to make them."
        )
    return replace(options, columns=columns)


def read_predictions(path: StrPath, gold: Sequence[Sentence], options: ReadOptions) -> list[Sentence]:
    """Read a corpus or a label-only file that must line up with `gold`."""
    file = read_file(path, for_predictions(options))
    predicted = file.sentences
    if file.layout.startswith("JSON") and len(predicted) == len(gold):
        predicted = list(map(_on_the_tokens_of, gold, predicted))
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


def _on_the_tokens_of(gold: Sentence, predicted: Sentence) -> Sentence:
    """Move predictions onto the gold tokens, if the same text was split in another way.

    An entity then takes every gold token that it touches.
    """
    theirs, ours = (["".join(fold(token).split()) for token in sentence.tokens] for sentence in (gold, predicted))
    if theirs == ours or "".join(theirs) != "".join(ours) or predicted.tags is None:
        return predicted
    gold_edges, edges = (list(accumulate(map(len, words), initial=0)) for words in (theirs, ours))
    spans = [
        Span(bisect_right(gold_edges, edges[start]) - 1, bisect_left(gold_edges, edges[end]), label)
        for start, end, label in predicted.spans()
        if edges[start] < edges[end]
    ]
    return Sentence(gold.tokens, tags_from_spans(spans, len(gold)), lines=tuple(predicted.lines[:1]) * len(gold))


def _plain(token: str) -> str:
    return fold(token).strip()


def _line(sentence: Sentence, position: int, prefix: str = ", line ") -> str:
    if not sentence.lines:
        return ""
    return f"{prefix}{sentence.lines[position] if position < len(sentence) else sentence.lines[-1] + 1}"
