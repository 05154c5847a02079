"""A column of entities in a Spark DataFrame."""

import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from csw_ner.errors import InputError, require
from csw_ner.files.lines import StrPath
from csw_ner.runtime import configure
from csw_ner.tagging.tagger import Tagger, load, refusal_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["with_entities"]

_ENTITIES = "array<struct<start: int, end: int, text: string, label: string, score: double, id: string>>"
_WORDS = "array<struct<start: int, end: int, text: string, language: string>>"


def with_entities(
    frame: "DataFrame",
    model: Tagger | StrPath,
    column: str = "text",
    *,
    output: str = "entities",
    languages: bool = False,
    min_score: float = 0.0,
    on_error: Literal["stop", "keep"] = "stop",
) -> "DataFrame":
    """Add each row's entities. The model is sent to each worker once, so workers need `csw_ner` but not its folder.

    Args:
        frame: Any DataFrame of a classic Spark session.
        model: A tagger, or what `load` opens.
        column: The texts, or arrays of tokens. `a.b` is a nested field, and null counts as an empty text.
        output: The new column: arrays of `start`, `end`, `text`, `label`, `score` and `id`.
        languages: Also add the column `words`: arrays of `start`, `end`, `text` and `language`.
        min_score: Leave out the entities whose score is below this.
        on_error: With `keep`, a text past the limits has null there, and does not fail the job.

    Returns:
        The frame with that column.

    Example:
        with_entities(spark.read.parquet("posts"), "spanglish").write.parquet("tagged")
    """
    require("spark", "Tagging in Spark")
    import pandas
    from pyspark.sql.functions import pandas_udf
    from pyspark.sql.types import ArrayType, StringType

    if output.lower() in map(str.lower, frame.columns):  # as Spark compares names
        raise InputError(f"The frame already has a column '{output}'. Name another as output.")
    if languages and "words" in map(str.lower, [*frame.columns, output]):
        raise InputError("The frame already has a column 'words', where the languages go. Rename it.")
    if on_error not in ("stop", "keep"):
        raise InputError(f"on_error is 'stop' or 'keep', not {on_error!r}.")
    kind = frame.select(column).schema[0].dataType
    if not isinstance(kind.elementType if isinstance(kind, ArrayType) else kind, StringType):
        raise InputError(f"The column '{column}' holds {kind.simpleString()}, and neither texts nor arrays of tokens.")
    tagger = model if isinstance(model, Tagger) else load(model)
    tagger.tag([], languages=languages, min_score=min_score)  # so that a mistake shows here, and not on a worker
    context = frame.sparkSession.sparkContext
    sent, threads = context.broadcast(tagger), math.ceil(float(context.getConf().get("spark.task.cpus", "1")))

    def tag(batches: Iterator[pandas.Series]) -> Iterator[pandas.DataFrame]:
        _use_threads(threads)
        for texts in batches:
            # A worker's process keeps the value, and so the started model, from one task to the next.
            rows = _rows(sent.value, list(texts), languages, min_score, on_error == "keep")
            yield pandas.DataFrame(rows, columns=["entities", "words"], dtype=object)

    found = pandas_udf(tag, f"entities {_ENTITIES}, words {_WORDS}")(column)
    return frame.withColumns({output: found["entities"], **({"words": found["words"]} if languages else {})})


@cache
def _use_threads(count: int) -> None:
    configure(threads=count)


def _rows(tagger: Tagger, texts: list[Any], languages: bool, min_score: float, keep_going: bool) -> list[Any]:
    refused = [keep_going and refusal_of(text, tagger, "A text") is not None for text in texts]
    kept = [None if is_bad else text for text, is_bad in zip(texts, refused)]
    return [
        (None, None) if is_bad else (list(map(vars, result.entities)), [word.to_dict() for word in result.words or ()])
        for result, is_bad in zip(tagger.tag(kept, languages=languages, min_score=min_score), refused)
    ]
