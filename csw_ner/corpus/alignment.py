"""Holding predictions against the sentences that they are for."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, zip_longest

from csw_ner.corpus.folding import fold
from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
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
    shared = {name: getattr(options, name) for name in ("encoding", "outside", "field", "tag_names", "cuts_at_spans")}
    return ReadOptions(**shared, are_predictions=True)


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
    file = read_predicted_tags(path, options)
    predicted = file.sentences
    if file.layout.startswith("JSON") and len(predicted) == len(gold):
        predicted = list(map(_on_the_tokens_of, gold, predicted))
    check_aligned(gold, predicted, str(path))
    return predicted


def read_predicted_tags(path: StrPath, options: ReadOptions) -> CorpusFile:
    """Read predictions, given the options that describe the gold file."""
    file = read_file(path, for_predictions(options))
    if file.sentences and file.sentences[0].tags is None:
        raise InputError(f"{path} has no column of tags such as O and B-PER.")
    if not options.rename:
        return file
    # Predictions may use the gold file's old names or its new ones, and `*` must not take the new ones away.
    rename = {name: name for choices in options.rename.values() for name in choices.split("|")} | dict(options.rename)
    new_names = {name: renamed(name, rename) for name in count_entities(file.sentences)}
    return replace(file, sentences=relabel(file.sentences, new_names))


def read_predicted_languages(path: StrPath, gold: Sequence[Sentence], options: ReadOptions) -> list[Sentence]:
    """Read language ids, alone or beside their words, that must line up with `gold`."""
    file = read_file(path, replace(for_predictions(options), ends_with_languages=True))
    predicted = file.sentences
    if file.layout.startswith("JSON") and len(predicted) == len(gold):
        predicted = list(map(_on_the_tokens_of, gold, predicted))
    check_aligned(gold, predicted, str(path))
    return predicted


def on_shared_tokens(versions: Sequence[Sentence]) -> Sequence[Sentence]:
    """Cut versions of one text at each other's token edges, so that their entities can be compared by place.

    Versions whose characters differ are returned as they are.
    """
    words = list(map(_characters, versions))
    if all(own == words[0] for own in words) or len(set(map("".join, words))) > 1:
        return versions
    text, edges = "".join(words[0]), [list(accumulate(map(len, own), initial=0)) for own in words]
    shared = sorted({edge for own in edges for edge in own})
    tokens = [text[start:end] for start, end in pairwise(shared)]
    places = {edge: place for place, edge in enumerate(shared)}

    def cut(sentence: Sentence, own: Sequence[int]) -> Sentence:
        spans = [Span(places[own[start]], places[own[end]], name) for start, end, name in sentence.spans()]
        tags = tags_from_spans([span for span in spans if span.start < span.end], len(tokens))
        return Sentence(tokens, sentence.tags and tags, labelled_types=sentence.labelled_types)

    return list(map(cut, versions, edges))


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

    An entity then takes every gold token that it touches, and a gold token the language of its first character.
    """
    theirs, ours = _characters(gold), _characters(predicted)
    if theirs == ours or "".join(theirs) != "".join(ours) or predicted.tags is None:
        return predicted
    gold_edges, edges = (list(accumulate(map(len, words), initial=0)) for words in (theirs, ours))
    spans = [
        Span(bisect_right(gold_edges, edges[start]) - 1, bisect_left(gold_edges, edges[end]), label)
        for start, end, label in predicted.spans()
        if edges[start] < edges[end]
    ]
    ids = predicted.languages
    ids = ids and [ids[min(bisect_right(edges, start), len(ids)) - 1] for start in gold_edges[:-1]]
    lines = tuple(predicted.lines[:1]) * len(gold)
    return Sentence(gold.tokens, tags_from_spans(spans, len(gold)), lines=lines, languages=ids)


def _plain(token: str) -> str:
    return fold(token).strip()


def _characters(sentence: Sentence) -> list[str]:
    return ["".join(fold(token).split()) for token in sentence.tokens]


def _line(sentence: Sentence, position: int, prefix: str = ", line ") -> str:
    if not sentence.lines:
        return ""
    return f"{prefix}{sentence.lines[position] if position < len(sentence) else sentence.lines[-1] + 1}"
