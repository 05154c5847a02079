"""Corpora as JSON: tokens with a list of tags, or a text with character spans, which is what `tag` writes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
from csw_ner.corpus.layouts.json_rows import JsonRow, parse_rows
from csw_ner.corpus.layouts.schemes import read_tags
from csw_ner.corpus.layouts.spans import check_units, looks_like_spans, parse_spans, tag_text
from csw_ner.corpus.layouts.tools import as_plain_rows
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tokenizer import split_words, within_limit
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import Line
from csw_ner.files.tables import Remarks
from csw_ner.limits import MAX_SENTENCE_TOKENS, check_tokens

_TOKEN_KEYS, _TEXT_KEYS = ("tokens", "words"), ("text", "content", "sentence", "data")
_TAG_KEYS = ("ner_tags", "ner", "tags", "labels", "label", "ner_labels")
_SPAN_KEYS = ("entities", "spans", "label", "labels")
_BOOKKEEPING = ("id", "idx", "lid")

_Words = tuple[int, Sequence[str], Sequence[str] | None]
"""A row's line, its tokens, and its tags as written."""


def read_json(lines: Sequence[Line], options: ReadOptions, remarks: Remarks) -> CorpusFile:
    rows = list(map(_with_words_as_lists, as_plain_rows(parse_rows(lines, remarks.path), remarks)))
    keys = _label_keys(rows, options, remarks)
    sentences = _sentences(rows, keys[0] if keys else None, options, remarks)
    for key in keys[1:]:
        for first, other in zip(sentences, _sentences(rows, key, options, Remarks(remarks.path))):
            if _entities(first) != _entities(other):
                raise InputError(
                    f"{remarks.at(first.lines[0])}: the fields '{keys[0]}' and '{key}' hold different entities. "
                    "Choose one with --field. In the corrected output of `csw-ner tag`, 'entities' is the model's."
                )
    _note_unread(rows, keys, remarks)
    return CorpusFile(sentences, f"JSON, with labels in '{keys[0]}'" if keys else "JSON")


def _with_words_as_lists(row: JsonRow) -> JsonRow:
    """Turn the `words` of `tag --languages` into a list of tokens and a list of ids."""
    number, fields = row
    words = fields.get("words")
    if not (isinstance(words, list) and words and all(isinstance(w, dict) and "language" in w for w in words)):
        return row
    lists = {"tokens": [word.get("text") for word in words], "lid": [word["language"] for word in words]}
    return number, {key: value for key, value in fields.items() if key != "words"} | lists


def _label_keys(rows: Sequence[JsonRow], options: ReadOptions, remarks: Remarks) -> list[str]:
    """Return the fields that hold entity labels: spans under any name, or tags under a usual one."""
    present = {key: None for _, fields in rows for key in fields}
    if options.are_predictions and _is_output_of_tag(rows):
        return ["entities"]
    if options.field is not None and (options.field in present or not options.are_predictions):
        if rows and options.field not in present:
            raise InputError(f"{remarks.path} has no field '{options.field}'. {did_you_mean(options.field, present)}")
        return [options.field]
    spans: dict[str, None] = {}
    tags: dict[str, None] = {}
    filled: set[str] = set()
    for _, fields in rows:
        for key, value in fields.items():
            if looks_like_spans(value) or (key in _SPAN_KEYS and value == [] and _text(fields) is not None):
                spans[key] = None
            elif key in _TAG_KEYS and isinstance(value, list) and _tokens(fields) is not None:
                tags[key] = None
            elif key in _SPAN_KEYS[:2] and value is not None:
                spans[key] = None  # to be refused, rather than read as having no entities
            filled |= {key} if value else set()
    keys = list(spans | tags)
    # An `entities` that is empty throughout says nothing. Another empty field may be a person's verdict on it.
    return [key for key in keys if key != "entities" or key in filled] or keys


def _is_output_of_tag(rows: Sequence[JsonRow]) -> bool:
    found = [fields.get("entities") for _, fields in rows]
    return all(isinstance(own, list) and all(isinstance(e, dict) and "score" in e for e in own) for own in found)


def _sentences(rows: Sequence[JsonRow], key: str | None, options: ReadOptions, remarks: Remarks) -> list[Sentence]:

    has_tags = any(_is_tags(fields.get(key or "")) for _, fields in rows)
    found = list(_tagged_tokens(rows, key, remarks) if has_tags else _tagged_texts(rows, key, options, remarks))
    for number, tokens, tags in found:
        check_tokens(tokens, remarks.at(number))
        if not tokens:
            remarks.set_aside("rows with no token", number)
        if (tags is None) != (found[0][2] is None):
            having = "no labels" if tags is None else "labels"
            raise InputError(f"{remarks.at(number)}: has {having}, unlike line {found[0][0]}, in the field '{key}'.")
        if any("\ud800" <= character <= "\udfff" for token in tokens if not token.isascii() for character in token):
            raise InputError(f"{remarks.at(number)}: holds half of a surrogate pair, which is not text.")
    written = [tag for _, _, tags in found for tag in tags or ()]
    parsed = iter(read_tags(written, [number for number, tokens, _ in found for _ in tokens], options, remarks))
    sentences = []
    for (number, tokens, tags), (_, fields) in zip(found, rows):
        ids = fields.get("lid")
        has_ids = isinstance(ids, list) and len(ids) == len(tokens) and all(isinstance(one, str) for one in ids)
        remaining = iter(ids if ids and has_ids else ())
        if len(tokens) > MAX_SENTENCE_TOKENS:
            remarks.count(f"documents were split into sentences of at most {MAX_SENTENCE_TOKENS:,} tokens", number)
        for part in within_limit(tokens):
            own_tags, languages = tags and list(islice(parsed, len(part))), list(islice(remaining, len(part))) or None
            sentences.append(Sentence(part, own_tags, lines=(number,) * len(part), languages=languages))
    return sentences


def _tagged_tokens(rows: Sequence[JsonRow], key: str | None, remarks: Remarks) -> Iterator[_Words]:
    for number, fields in rows:
        tokens, tags = _tokens(fields), fields.get(key or "")
        if tokens is None:
            raise _no_words(fields, remarks.at(number))
        if tags is not None and not (tags == [] or _is_tags(tags)):
            raise InputError(f"{remarks.at(number)}: '{key}' must be a list of tags such as B-PER, or of numbers.")
        if tags is not None and len(tags) != len(tokens):
            raise InputError(f"{remarks.at(number)}: has {len(tokens)} tokens but {len(tags)} tags.")
        for _ in range(tokens.count("")):
            remarks.set_aside("empty tokens", number)
        kept = None if tags is None else [str(tag) for tag, token in zip(tags, tokens) if token]
        yield number, [token for token in tokens if token], kept


def _tagged_texts(rows: Sequence[JsonRow], key: str | None, options: ReadOptions, remarks: Remarks) -> Iterator[_Words]:
    spans = {}
    for place, (number, fields) in enumerate(rows):
        entities = fields.get(key or "", [] if key and "_reviewed" in fields else None)
        if entities is not None:
            if (text := _text(fields)) is None:
                raise InputError(f"{remarks.at(number)}: the spans in '{key}' need a field 'text' to point into.")
            spans[place] = number, text, parse_spans(entities, number, remarks)
    if options.offsets is None:
        check_units(list(spans.values()), remarks)
    for place, (number, fields) in enumerate(rows):
        if place in spans:
            yield number, *tag_text(*spans[place][1:], _tokens(fields), options, number, remarks)
        elif _tokens(fields) is not None:
            yield from _tagged_tokens([(number, fields)], None, remarks)
        elif (text := _text(fields)) is not None:
            yield number, split_words(text, "tweet"), None
        else:
            raise _no_words(fields, remarks.at(number))


def _note_unread(rows: Sequence[JsonRow], keys: Sequence[str], remarks: Remarks) -> None:
    read = {*keys, *_TOKEN_KEYS, *_BOOKKEEPING}
    filled = {key: None for _, fields in rows for key, value in fields.items() if value and value is not _text(fields)}
    if unread := [key for key in filled if key not in read and not key.startswith("_")]:
        remarks.note(
            f"{len(unread)} of its fields went unread: {', '.join(unread[:8])}. --field names the labels' field."
        )


def _text(fields: dict[str, Any]) -> str | None:
    return next((fields[key] for key in _TEXT_KEYS if isinstance(fields.get(key), str)), None)


def _tokens(fields: dict[str, Any]) -> list[str] | None:
    lists = (fields[key] for key in _TOKEN_KEYS if isinstance(fields.get(key), list))
    return next((tokens for tokens in lists if all(isinstance(token, str) for token in tokens)), None)


def _is_tags(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(tag, str | int) for tag in value)


def _entities(sentence: Sentence) -> list[tuple[str, str]]:
    """Return the entities in a form that does not depend on how the text was split."""
    return [("".join(sentence.mention(span)), span.label) for span in sentence.spans()]


def _no_words(fields: dict[str, Any], where: str) -> InputError:
    return InputError(f"{where}: expected 'tokens' as a list of strings, or 'text'. Its fields: {', '.join(fields)}.")
