"""One row of a file of texts."""

from typing import Any, NamedTuple

from csw_ner.errors import did_you_mean
from csw_ner.files.lines import StrPath


class Record(NamedTuple):
    place: str
    """Its file and line, for messages."""
    text: str | list[str]
    """Raw text, or tokens."""
    fields: dict[str, Any]
    """All of its row or object."""
    error: str | None = None
    """Why it cannot be tagged. Its text is then empty."""

    @classmethod
    def unreadable(cls, path: StrPath, line: int, content: str, error: str) -> "Record":
        """A row that has no fields to be known by keeps its number and all that it said."""
        return cls(f"{path}, line {line}", "", {"line": line, "text": content}, error)

    @property
    def joined(self) -> str:
        return self.text if isinstance(self.text, str) else " ".join(self.text)


def record_of(fields: dict[str, Any], column: str | None, place: str) -> Record:
    """`a.b` is the field `b` inside `a`, unless a field has that very name. Null, at any depth, is an empty text."""
    column = column or ("tokens" if "tokens" in fields and "text" not in fields else "text")
    value: Any = fields
    for key in [column] if column in fields else column.split("."):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif value is not None:
            hint = did_you_mean(key, value) if isinstance(value, dict) else ""
            return Record(place, "", fields, f"{place}: there is no field '{column}'. Name one with --column. {hint}")
    if value is None:
        return Record(place, "", fields)
    if isinstance(value, str) or (isinstance(value, list) and all(isinstance(word, str) for word in value)):
        return Record(place, value, fields)
    return Record(place, "", fields, f"{place}: '{column}' is neither a string nor a list of strings.")
