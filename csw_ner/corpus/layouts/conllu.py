"""CoNLL-U, with the entity tag in the MISC column, or in a column after it."""

import re
from collections.abc import Sequence
from itertools import islice

from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
from csw_ner.corpus.layouts.columns import sentences_of
from csw_ner.corpus.layouts.rows import Row
from csw_ner.corpus.tags import OUTSIDE, parse_tag
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import Line
from csw_ner.files.tables import Remarks

_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){3,}")
_MISC = 9
_LANGUAGE_KEYS = ("Lang", "lang", "LangID", "LANG", "Language", "LID", "CSID")


def is_conllu(lines: Sequence[Line]) -> bool:
    sample = list(islice((line for _, line in lines if line.strip() and not line.startswith("#")), 20))
    return bool(sample) and all(_ROW.fullmatch(line.rstrip()) for line in sample)


def read_conllu(lines: Sequence[Line], options: ReadOptions, remarks: Remarks) -> CorpusFile:
    words: list[tuple[Row, dict[str, str]]] = []
    opens_sentence = True
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            opens_sentence = True
            continue
        if not _ROW.fullmatch(line.rstrip()):
            raise InputError(f"{remarks.at(number)}: expected the ten columns of CoNLL-U: {line[:80]!r}")
        fields = line.rstrip().split("\t")
        # The others repeat the words of a contraction, or stand for a word that was left unsaid.
        if fields[0].isdecimal():
            words.append((Row(number, [fields[1]], opens_sentence), _annotations(fields)))
            opens_sentence = False
    key = _key_of_tags([annotations for _, annotations in words], options, remarks)
    rows = [row._replace(fields=[*row.fields, found.get(key, OUTSIDE) if key else ""]) for row, found in words]
    layout = f"CoNLL-U, with tags in {key}" if key else "CoNLL-U"
    roles = ["token", "label"]
    if language_key := next((key for key in _LANGUAGE_KEYS if any(key in found for _, found in words)), None):
        roles.append("lang")
        for row, (_, found) in zip(rows, words):
            row.fields.append(found.get(language_key, "other"))
    return CorpusFile(sentences_of(rows, roles, options, remarks), layout)


def _annotations(fields: Sequence[str]) -> dict[str, str]:
    """Return MISC's `key=value` pairs. A value with no key goes by its column's number."""
    items = ((number, item) for number, field in enumerate(fields[_MISC:], _MISC + 1) for item in field.split("|"))
    pairs = ((number, *item.partition("=")) for number, item in items if item != "_")
    return dict((key, value) if equals else (f"column {number}", key) for number, key, equals, value in pairs)


def _key_of_tags(words: Sequence[dict[str, str]], options: ReadOptions, remarks: Remarks) -> str | None:
    keys = {key for word in words for key in word}
    if options.field is not None and (options.field in keys or not options.are_predictions):
        if options.field not in keys:
            raise InputError(f"{remarks.path} has no '{options.field}' in MISC. {did_you_mean(options.field, keys)}")
        return options.field
    tagged = sorted({key for word in words for key, value in word.items() if parse_tag(value, options.outside)})
    if len(tagged) > 1:
        raise InputError(f"{remarks.path} has tags under {' and '.join(tagged)}. Choose one with --field.")
    if not tagged and (unread := sorted(keys - {"SpaceAfter", *_LANGUAGE_KEYS})):
        remarks.note(
            f"{len(unread)} keys of MISC hold no tags such as B-PER, and went unread: {', '.join(unread[:5])}."
        )
    return tagged[0] if tagged else None
