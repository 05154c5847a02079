"""The record beside a submission. It is plain data: names, hashes and settings, with no text and no path."""

import json
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import Span, tags_from_spans
from csw_ner.errors import InputError
from csw_ner.files.atomic import write_text
from csw_ner.files.lines import StrPath, read_lines, through_compression

_KIND, _VERSION = "submission record", 1


def record_path(submission: StrPath) -> Path:
    return Path(f"{submission}.json")


def write_record(submission: StrPath, fields: dict[str, Any], predicted: Sequence[Sentence]) -> None:
    """Write the record. It keeps the entities too, so that a later file can be compared even if this one is gone."""
    entities = " ".join(f"{number}:{start}:{end}:{label}" for number, (start, end, label) in entities_of(predicted))
    output = {"name": Path(submission).name, "sha256": hash_content(submission), "entities": entities}
    record = {"csw_ner": _KIND, "format_version": _VERSION, **fields, "output": output}
    write_text(record_path(submission), json.dumps(record, indent=1) + "\n")


def read_record(path: StrPath) -> dict[str, Any]:
    text = "\n".join(line for _, line in read_lines(path, long_json=True))
    if not is_record(text):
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


def hash_content(path: StrPath) -> str:
    """Hash a file's decompressed content, since a compressed file holds the time at which it was written."""
    with Path(path).open("rb") as file, through_compression(file, path, "rb") as content:
        return sha256(content.read()).hexdigest()
