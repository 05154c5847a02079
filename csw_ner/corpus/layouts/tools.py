"""Annotation tools' own ways, undone: what is left of a row is its text and the spans that a person gave it."""

from collections.abc import Iterable, Iterator
from typing import Any

from csw_ner.corpus.layouts.json_rows import JsonRow
from csw_ner.errors import InputError
from csw_ner.files.tables import Remarks


def as_plain_rows(rows: Iterable[JsonRow], remarks: Remarks) -> Iterator[JsonRow]:
    for number, fields in _latest_of_each_task(rows, remarks):
        try:
            plain = _plain(fields, number, remarks)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{remarks.at(number)}: this is not an annotation tool's usual row ({error!r})."
            ) from error
        if plain is not None:
            yield number, plain


def _latest_of_each_task(rows: Iterable[JsonRow], remarks: Remarks) -> Iterator[JsonRow]:
    """Keep the latest answer for each text.

    Prodigy, and Label Studio's short form, have a row for each annotator of a text.
    """
    tasks: dict[object, list[JsonRow]] = {}
    for place, (number, fields) in enumerate(rows):
        task: object = place
        if fields.get("annotation_id") and "annotator" in fields and "id" in fields:
            task = repr([fields["id"], fields.get("text")])
        elif fields.get("answer") == "accept" and "_input_hash" in fields and fields.get("_view_id") != "ner":
            task = repr([fields["_input_hash"], fields.get("text")])
        tasks.setdefault(task, []).append((number, fields))
    for answers in tasks.values():
        answers.sort(key=lambda row: _when(row[1]))
        if len(answers) > 1:
            remarks.count("texts were labelled more than once, and the latest answer was taken", answers[0][0])
        yield answers[-1]


def _when(answer: dict[str, Any]) -> str:
    return str(answer.get("updated_at") or answer.get("created_at") or answer.get("_timestamp") or "")


def _plain(fields: dict[str, Any], number: int, remarks: Remarks) -> dict[str, Any] | None:
    if isinstance(fields.get("data"), dict) and ("annotations" in fields or "completions" in fields):
        return _label_studio(fields, number, remarks)
    if "annotation_id" in fields and "annotator" in fields:
        return _short_label_studio(fields, number, remarks)
    if fields.get("answer") in ("accept", "reject", "ignore"):
        return _prodigy(fields, number, remarks)
    if any(key.endswith(".responses") for key in fields):
        return _argilla(fields, number, remarks)
    return fields


def _label_studio(task: dict[str, Any], number: int, remarks: Remarks) -> dict[str, Any] | None:
    """Return a Label Studio task's text and spans. Its `predictions` are a model's, and never gold."""
    done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
    done.sort(key=lambda annotation: (bool(annotation.get("ground_truth")), _when(annotation)))
    results = [[result for result in one["result"] if result.get("type") == "labels"] for one in done]
    spans = _last_answer([[result["value"] for result in answer] for answer in results], number, remarks)
    if spans is None:
        return None
    for _ in range(len(done[-1]["result"]) - len(spans)):
        remarks.count("results that are not labelled spans were set aside", number)
    data = task["data"]
    texts = [value for value in data.values() if isinstance(value, str)]
    named = data.get(results[-1][0].get("to_name")) if spans else None
    text = data.get("text", texts[0] if len(texts) == 1 else named)
    return {**data, "label": spans} if text is None else {"text": text, "label": spans}


def _short_label_studio(task: dict[str, Any], number: int, remarks: Remarks) -> dict[str, Any] | None:
    if not task["annotation_id"]:
        remarks.set_aside("rows that nobody has labelled", number)
        return None
    bookkeeping = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")
    return {key: value for key, value in task.items() if key not in bookkeeping} | {"_reviewed": True}


def _prodigy(task: dict[str, Any], number: int, remarks: Remarks) -> dict[str, Any] | None:
    if task.get("_view_id") == "ner":
        raise InputError(
            f"{remarks.at(number)}: this is a binary answer of Prodigy's, which judges one span and says nothing of "
            "the other words. Complete such answers with `prodigy ner.silver-to-gold`, and export that dataset."
        )
    if task["answer"] != "accept":
        remarks.set_aside("rows whose answer is reject or ignore", number)
        return None
    spans = [span for span in task.get("spans") or () if span.get("answer", "accept") == "accept"]
    for _ in range(len(task.get("spans") or ()) - len(spans)):
        remarks.count("spans whose answer is reject or ignore were set aside", number)
    return {key: value for key, value in task.items() if key not in ("answer", "tokens")} | {"spans": spans}


def _argilla(record: dict[str, Any], number: int, remarks: Remarks) -> dict[str, Any] | None:
    """Return an Argilla record's last submitted responses. Its `suggestion` is a model's, and never gold."""
    plain = {key: value for key, value in record.items() if "." not in key and key != "status"}
    answered = {}
    for key in (key for key in record if key.endswith(".responses")):
        answers = record[key] or []
        statuses = record.get(f"{key}.status") or ["submitted"] * len(answers)
        if submitted := [answer for answer, status in zip(answers, statuses) if status == "submitted"]:
            answered[key.removesuffix(".responses")] = _last_answer(submitted, number, remarks)
    if not answered:
        remarks.set_aside("rows that nobody has labelled", number)
        return None
    return plain | answered


def _last_answer(answers: list[Any], number: int, remarks: Remarks) -> Any:
    if not answers:
        remarks.set_aside("rows that nobody has labelled", number)
        return None
    if any(answer != answers[-1] for answer in answers):
        remarks.count("rows were labelled in more than one way, and the last was taken", number)
    return answers[-1]
