"""The record beside a submission. It is plain data: names, hashes and settings, with no text and no path."""

import json
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.corpus.writing import SubmissionFormat, corpus_bytes
from csw_ner.errors import InputError
from csw_ner.files.atomic import write_together
from csw_ner.files.lines import StrPath, read_lines
from csw_ner.model.recipe import Precision

_KIND, _VERSION = "submission record", 1


class RecordedOptions(BaseModel, strict=True, frozen=True):
    """The options of `submit` that change its output."""

    format: SubmissionFormat
    keep_gazetteer: bool
    outside_bias: FiniteFloat
    precision: Precision | None
    fuzzy: bool = False
    patterns: list[str] = []
    languages: bool = False


def record_path(submission: StrPath) -> Path:
    return Path(f"{submission}.json")


def submission_bytes(predicted: Sequence[Sentence], options: RecordedOptions) -> bytes:
    """Return the file's content. In a submission of languages, `predicted` has them as tags."""
    if options.languages:
        predicted = [Sentence(s.tokens, languages=[tag[2:] for tag in s.tags or ()]) for s in predicted]
    return corpus_bytes(predicted, options.format)


def write_with_record(
    submission: StrPath, content: bytes, fields: dict[str, Any], predicted: Sequence[Sentence]
) -> None:
    """Write a submission and its record, which keeps the entities so that a later file can be compared with them."""
    entities = " ".join(f"{number}:{start}:{end}:{label}" for number, (start, end, label) in entities_of(predicted))
    output = {"name": Path(submission).name, "sha256": sha256(content).hexdigest(), "entities": entities}
    record = json.dumps({"csw_ner": _KIND, "format_version": _VERSION, **fields, "output": output}, indent=1) + "\n"
    write_together({Path(submission): content, record_path(submission): record.encode()})


def read_record(path: StrPath) -> dict[str, Any]:
    text = "\n".join(line for _, line in read_lines(path, long_json=True))
    if not is_record(text):
        if _KIND in text[:100]:
            raise InputError(f"The record {path} is not whole JSON. It was cut short, or damaged by an edit.")
        raise InputError(f"{path} is not the record of a submission. `submit --out FILE` writes one as FILE.json.")
    record: dict[str, Any] = json.loads(text)
    if record.get("format_version") != _VERSION:
        raise InputError(f"{path} has record format version {record.get('format_version')}. Upgrade csw_ner.")
    return record


def is_record(text: str | bytes) -> bool:
    try:
        return bool(json.loads(text)["csw_ner"] == _KIND)
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


def recorded_tags(record: dict[str, Any], sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return the test sentences, as the recorded submission tagged them."""
    spans = defaultdict(list)
    for number, start, end, label in (entity.split(":", 3) for entity in record["output"]["entities"].split()):
        spans[int(number)].append(Span(int(start), min(int(end), len(sentences[int(number)])), label))
    return [Sentence(s.tokens, tags_from_spans(spans[number], len(s))) for number, s in enumerate(sentences)]


def entities_of(sentences: Sequence[Sentence]) -> list[tuple[int, Span]]:
    return [(number, span) for number, sentence in enumerate(sentences) for span in sentence.spans()]
