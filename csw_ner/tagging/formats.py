"""The formats that `tag` writes. Each has a step for one row, which workers can do, and a step for the whole."""

import heapq
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from csw_ner.corpus.folding import text_key
from csw_ner.corpus.records import Record
from csw_ner.errors import InputError, require
from csw_ner.files.atomic import atomic_file
from csw_ner.files.lines import StrPath, through_compression, without_compression
from csw_ner.files.parquet import column_types, write_parquet
from csw_ner.model.results import TaggedText
from csw_ner.reports.tagged import TaggedRow, as_conll, as_html
from csw_ner.reports.terminal import json_line, printable

Format = Literal["jsonl", "conll", "html", "parquet", "label-studio"]

_BY_SUFFIX: dict[str, Format] = {".conll": "conll", ".html": "html", ".htm": "html", ".parquet": "parquet"}


def chosen_format(format: Format | None, out: Path | None) -> Format:
    suffix = "" if out is None else without_compression(out).suffix.lower()
    if format is None and suffix in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"A row's entities do not fit a {suffix} file. Write .jsonl or .parquet.")
    chosen = format or _BY_SUFFIX.get(suffix, "jsonl")
    if chosen == "parquet":
        require("parquet", "Parquet")
        if out is None or without_compression(out) != out:
            raise InputError("Parquet needs --out FILE.parquet, and compresses itself.")
    return chosen


def piece_of(format: Format, record: Record, result: TaggedText) -> Any:
    """Return what one row becomes. A format that has no place for an error has an empty text there, or nothing."""

    if format == "jsonl":
        return json_line(_as_row(record, result)) + "\n"
    if format == "parquet":
        return _as_row(record, result)
    if format == "conll":
        return as_conll(result)
    if format == "html":
        return TaggedRow(
            record.place, result, {k: v for k, v in record.fields.items() if v is not record.text}, record.error
        )
    return _as_task(record, result)


def write(
    format: Format, batches: Iterable[list[Any]], out: Path | None, parquet_inputs: Iterable[StrPath], most: int | None
) -> None:
    """Write to standard output, where each batch is flushed, or atomically to `out`."""
    if format == "parquet":
        assert out is not None, "`chosen_format` has seen to it"
        with atomic_file(out) as draft:
            write_parquet(draft, batches, _known_types(parquet_inputs))
        return
    with ExitStack() as stack:
        stream: Any = sys.stdout
        if out is not None:
            file = stack.enter_context(stack.enter_context(atomic_file(out)).open("wb"))
            content = through_compression(file, out, "wb")
            stream = stack.enter_context(io.TextIOWrapper(content, "utf-8", "backslashreplace", newline="\n"))

        def pieces() -> Iterator[Any]:
            for batch in batches:
                yield from batch
                if out is None:
                    stream.flush()

        # In a file the text must stay as it came. JSON escapes control characters either way.
        guarded: Callable[[str], str] = printable if out is None and stream.isatty() else str
        stream.writelines(map(guarded, _as_text(format, pieces(), most)))


def _as_text(format: Format, pieces: Iterator[Any], most: int | None) -> Iterator[str]:
    if format == "html":
        return as_html(pieces)
    if format == "label-studio":
        tasks: Iterable[Any] = filter(None, pieces)
        tasks = tasks if most is None else _most_doubtful(tasks, most)
        return chain(["["], (("," if n else "") + "\n" + json_line(task) for n, task in enumerate(tasks)), ["\n]\n"])
    return pieces


def _most_doubtful(tasks: Iterable[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Return the most doubtful tasks of different texts, since labelling one twice teaches nothing.

    Memory grows with `count` alone.
    """
    kept: dict[str, dict[str, Any]] = {}

    def best() -> list[tuple[str, dict[str, Any]]]:
        return heapq.nlargest(count, kept.items(), key=lambda item: item[1]["meta"]["doubt"])

    for task in tasks:
        kept.setdefault(text_key([task["data"]["text"]]), task)
        if len(kept) > 2 * count:
            kept = dict(best())
    return [task for _, task in best()]


def _as_row(record: Record, result: TaggedText) -> dict[str, Any]:
    return _beside(record.fields, result.to_dict() if record.error is None else {"error": record.error})


def _beside(fields: dict[str, Any], ours: dict[str, Any]) -> dict[str, Any]:
    """Merge our fields into a row's.

    One that ours would overwrite moves aside, as `entities` does to `input_entities`.
    """
    merged = dict(fields)
    for key, value in ours.items():
        if key in fields and (key != "text" or fields[key] not in (value, None)):
            aside = f"input_{key}"
            while aside in merged:
                aside = f"input_{aside}"
            merged[aside] = fields[key]
        merged[key] = value
    return merged


def _as_task(record: Record, result: TaggedText) -> dict[str, Any] | None:
    """Return a Label Studio task, with the names of its own template for named entities: `label` and `text`."""
    if not result.tokens:
        return None
    spans = [
        {
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "score": round(entity.score, 4),
            "value": {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]},
        }
        for entity in result.entities
    ]
    return {
        "data": _beside(record.fields, {"text": result.text}),
        "meta": {"doubt": round(result.doubt, 4)},
        "predictions": [{"model_version": "csw_ner", "result": spans}],
    }


def _known_types(parquet_inputs: Iterable[StrPath]) -> dict[str, Any]:
    """Return the Arrow types of our columns, and of the Parquet inputs' columns where they agree."""
    import pyarrow as pa

    columns = [column for path in parquet_inputs for column in column_types(path)]
    agreed = dict(columns)
    for name in {name for name, kind in columns if kind != agreed[name]}:
        del agreed[name]
    entity = {"start": pa.int32(), "end": pa.int32(), "text": pa.string(), "label": pa.string(), "score": pa.float64()}
    ours = {"text": pa.string(), "entities": pa.list_(pa.struct({**entity, "id": pa.string()}))}
    moved = {"input_entities": agreed["entities"]} if "entities" in agreed and "input_entities" not in agreed else {}
    if "text" in agreed and "string" in str(agreed["text"]) and not agreed["text"].num_fields:
        del ours["text"]
    return {name: kind for name, kind in agreed.items() if name not in ("error", "words")} | moved | ours
