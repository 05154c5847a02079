"""Rows from Parquet and to it, in flat memory."""

import logging
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError, require
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import note_input

logger = logging.getLogger(__name__)

Row = dict[str, Any]

_ROWS_AT_ONCE = 2048
_SURROGATE = re.compile("[\ud800-\udfff]")


def parquet_rows(path: StrPath) -> Iterator[Row]:
    """Yield the rows of a file, or of a folder of parts.

    Times stay Arrow's own values, since Python's cannot hold them all.
    """
    for part, partition in _parts(path):
        with _opened(part) as file:
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                columns = [list(map(_unpacked, c)) if _holds_times(c.type) else c.to_pylist() for c in batch.columns]
                yield from (dict(zip(batch.schema.names, values)) | partition for values in zip(*columns))


def column_types(path: StrPath) -> Iterator[tuple[str, Any]]:
    for part, _ in _parts(path):
        with _opened(part) as file:
            yield from zip(file.schema_arrow.names, file.schema_arrow.types)


def _parts(path: StrPath) -> list[tuple[StrPath, Row]]:
    """Return each file, and the values that its folders stand for, as in `lang=es/part-0.parquet`."""
    if not Path(path).is_dir():
        return [(path, {})]
    require("parquet", "Parquet")
    from pyarrow import ArrowException, dataset

    try:
        found = list(dataset.dataset(path, format="parquet", partitioning="hive").get_fragments())
    except ArrowException as error:
        raise InputError(f"{path} is a folder, and not one of Parquet parts. Name the files in it.") from error
    if not found:
        raise InputError(f"{path} is a folder with no Parquet parts.")
    return [(part.path, dataset.get_partition_keys(part.partition_expression)) for part in found]


def _holds_times(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_temporal(kind)) or any(_holds_times(kind.field(n).type) for n in range(kind.num_fields))


def _unpacked(value: Any) -> Any:
    import pyarrow as pa

    if not value.is_valid or not _holds_times(value.type):
        return value.as_py() if value.is_valid else None
    if isinstance(value, pa.StructScalar):
        return {name: _unpacked(inner) for name, inner in value.items()}
    if isinstance(value, pa.MapScalar):
        return [tuple(_unpacked(entry).values()) for entry in value.values]
    return list(map(_unpacked, value.values)) if isinstance(value, pa.ListScalar) else value


def _int96_unit(content: Any) -> str:
    """Choose the unit in which to read INT96 times.

    Spark's old kind of time has nanoseconds and any year. Arrow's has one or the other, and wraps around.
    """
    from pyarrow import compute, parquet

    file = parquet.ParquetFile(content, coerce_int96_timestamp_unit="us")
    columns = [column.path for column in file.schema if column.physical_type == "INT96"]
    if any("." in name for name in columns):
        return "us"
    for batch in file.iter_batches(columns=columns) if columns else ():
        if any((compute.max(compute.abs(c.cast("int64"))).as_py() or 0) >= 2**63 // 1000 for c in batch.columns):
            return "us"
    return "ns"


def write_parquet(path: Path, batches: Iterable[Sequence[Row]], known: dict[str, Any]) -> None:
    """Write batches of rows as one Parquet file.

    The columns in `known` have those types, and are always there. The others' types follow from their values.
    A late row may bring a new field, so the rows wait in a file beside `path` until the whole schema is known.
    """
    import pyarrow as pa
    from pyarrow import parquet

    schema, count = pa.schema([]), 0
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        try:
            for rows in batches:
                names = dict.fromkeys(name for row in rows for name in row)
                table = pa.table(
                    {name: _column(name, [row.get(name) for row in rows], known.get(name)) for name in names}
                )
                schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
                with pa.ipc.new_stream(waiting, table.schema) as stream:
                    stream.write(table)
                count += 1
            empty = pa.unify_schemas([schema, pa.schema(known)]).empty_table()
            waiting.seek(0)
            with parquet.ParquetWriter(path, empty.schema) as writer:
                for _ in range(count):
                    table = pa.ipc.open_stream(waiting).read_all()
                    writer.write(pa.concat_tables([empty, table], promote_options="permissive"))
        except pa.ArrowException as error:
            raise InputError(f"The rows' fields do not fit one Parquet table ({error}). Write JSON lines.") from error


def _column(name: str, values: list[Any], known_type: Any) -> Any:
    import pyarrow as pa

    try:
        return pa.array(values, known_type)
    except UnicodeEncodeError:
        logger.warning("Parquet cannot hold half a surrogate pair, so U+FFFD stands for it in '%s'.", name)
        return _column(name, _whole_characters(values), known_type)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"The field '{name}' has no one type, as Parquet needs ({error}). Write JSON lines."
        ) from error


def _whole_characters(value: Any) -> Any:
    if isinstance(value, dict):
        return {_whole_characters(key): _whole_characters(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole_characters, value))
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


@contextmanager
def _opened(path: StrPath) -> Iterator[Any]:
    require("parquet", "Parquet")
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with Path(path).open("rb") as content:
            note_input(content.fileno())
            unit = _int96_unit(content)
            yield parquet.ParquetFile(content, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit=unit)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error
