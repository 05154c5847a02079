"""Rows from Parquet and to it, in flat memory."""

import logging
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from csw_ner.errors import InputError
from csw_ner.extras import require
from csw_ner.storage.lines import StrPath

logger = logging.getLogger(__name__)

Row = dict[str, Any]

_ROWS_AT_ONCE = 2048
_SURROGATE = re.compile("[\ud800-\udfff]")


def parquet_rows(path: StrPath) -> Iterator[Row]:
    with _opened(path) as file:
        for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            yield from batch.to_pylist()


def column_types(path: StrPath) -> dict[str, Any]:
    with _opened(path) as file:
        return dict(zip(file.schema_arrow.names, file.schema_arrow.types))


def write_parquet(path: Path, batches: Iterable[Sequence[Row]], known: dict[str, Any]) -> None:
    """The columns in `known` have those types, and are always there. The others' types follow from their values.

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
            yield parquet.ParquetFile(content, buffer_size=2**20, pre_buffer=False)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from error
