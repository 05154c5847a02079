"""Writing a corpus, in the shared tasks' two submission formats or in those that other tools read."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.atomic import write_together
from csw_ner.files.lines import StrPath, without_compression

SubmissionFormat = Literal["calcs", "lince"]
CorpusFormat = Literal["conll", "conllu", "jsonl", "spans", "calcs", "lince"]

CALCS_TYPES = ("EVENT", "GROUP", "LOC", "ORG", "OTHER", "PER", "PROD", "TIME", "TITLE")
_BY_SUFFIX: dict[str, CorpusFormat] = {
    ".conll": "conll",
    ".tsv": "conll",
    ".txt": "conll",
    ".conllu": "conllu",
    ".jsonl": "jsonl",
}


def write_corpus(path: StrPath, sentences: Iterable[Sentence], format: CorpusFormat = "calcs") -> None:
    """Write sentences to a file, which appears whole or not at all.

    Args:
        path: Where to. A suffix such as `.gz` compresses it.
        sentences: For `calcs` and `lince`, they need tags, or else language ids.
        format: `calcs` has a token, a tab and a label on each line, and `lince` the label alone. `conll` has every
            column that the sentences have. docs/formats.md describes `conllu`, `jsonl` and `spans`.

    Example:
        csw_ner.write_corpus("submission.txt", tagger.predict("test.conll"), "lince")
    """
    write_together({Path(path): corpus_bytes(sentences, format)})


def format_of(path: StrPath) -> CorpusFormat:
    if (format := _BY_SUFFIX.get(without_compression(Path(path)).suffix.lower())) is None:
        raise InputError(f"The suffix of {path} names no format. Use one of {', '.join(_BY_SUFFIX)}, or give --format.")
    return format


def corpus_bytes(sentences: Iterable[Sentence], format: CorpusFormat) -> bytes:
    if format not in _WRITERS:
        raise InputError(f"There is no format '{format}'. {did_you_mean(format, _WRITERS)}")
    sentences = list(sentences)
    if format == "conll" and len({len(_columns(sentence)) for sentence in sentences}) > 1:
        raise InputError("Only some of the sentences have language ids, POS tags or entity tags. Use the format jsonl.")
    text = "".join(map(_WRITERS[format], sentences))
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        around = text[max(error.start - 20, 0) : error.end + 20]
        raise InputError(f"{around!r} holds half of a surrogate pair, which is not text.") from error


def format_sentence(sentence: Sentence, format: CorpusFormat = "calcs") -> str:
    return _WRITERS[format](sentence)


def _table(*columns: Sequence[str]) -> str:
    for cell in columns[0]:
        if not cell or "\t" in cell or "\n" in cell or "\r" in cell:
            raise InputError(f"The token {cell!r} cannot stand in a tab-separated file.")
    return "".join("\t".join(row) + "\n" for row in zip(*columns)) + "\n"


def _columns(sentence: Sentence) -> list[Sequence[str]]:
    return [own for own in (sentence.tokens, sentence.languages, sentence.pos, sentence.tags) if own is not None]


def _labels(sentence: Sentence) -> Sequence[str]:
    if (labels := sentence.languages if sentence.tags is None else sentence.tags) is None:
        raise InputError("Only tagged sentences can be written in this format.")
    return labels


def _as_conllu(sentence: Sentence) -> str:
    _table(sentence.tokens)  # which refuses a tab in a token
    named = {key: own for key, own in (("Lang", sentence.languages), ("NE", sentence.tags)) if own is not None}
    misc = ["|".join(f"{key}={own[place]}" for key, own in named.items()) or "_" for place in range(len(sentence))]
    numbers, blank = [str(place + 1) for place in range(len(sentence))], ["_"] * len(sentence)
    return _table(numbers, sentence.tokens, blank, blank, sentence.pos or blank, blank, blank, blank, blank, misc)


def _as_json(sentence: Sentence, **labels: Any) -> str:
    fields = {"tokens": sentence.tokens, "lid": sentence.languages, "pos": sentence.pos, **labels}
    return json.dumps({key: value for key, value in fields.items() if value is not None}, ensure_ascii=False) + "\n"


def _as_spans(sentence: Sentence) -> str:
    starts = list(accumulate((len(token) + 1 for token in sentence.tokens), initial=0))
    spans = [{"start": starts[start], "end": starts[end] - 1, "label": label} for start, end, label in sentence.spans()]
    return _as_json(sentence, text=" ".join(sentence.tokens), entities=None if sentence.tags is None else spans)


_WRITERS: dict[str, Callable[[Sentence], str]] = {
    "conll": lambda sentence: _table(*_columns(sentence)),
    "conllu": _as_conllu,
    "jsonl": lambda sentence: _as_json(sentence, ner_tags=sentence.tags),
    "spans": _as_spans,
    "calcs": lambda sentence: _table(sentence.tokens, _labels(sentence)),
    "lince": lambda sentence: _table(_labels(sentence)),
}
