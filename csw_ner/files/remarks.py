"""Saying what a reader did not understand: one warning for each kind of thing, with a count."""

import logging
from collections import Counter

from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath

logger = logging.getLogger(__name__)


class Remarks:
    """With `complete`, a row of data that would be set aside is an error, as it must be in a test file."""

    def __init__(self, path: StrPath, *, complete: bool = False) -> None:
        self.path = path
        self._complete = complete
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._notes: dict[str, None] = {}

    def at(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def count(self, what: str, line: int, example: str = "") -> None:
        """`what` is a plural phrase, such as "spans cut a token, and were widened"."""
        self._counts[what] += 1
        self._first.setdefault(what, f"line {line}" + (f", where {example}" if example else ""))

    def set_aside(self, what: str, line: int) -> None:
        """`what` is a plural noun phrase, such as "rows with no token"."""
        if self._complete:
            raise InputError(f"{self.at(line)}: a submission must answer every row, so {what} cannot be set aside.")
        self.count(f"{what} were set aside", line)

    def note(self, message: str) -> None:
        self._notes[message] = None

    def report(self) -> None:
        for what, count in self._counts.items():
            logger.warning("%s: %s %s. The first is at %s.", self.path, f"{count:,}", what, self._first[what])
        for message in self._notes:
            logger.warning("%s: %s", self.path, message)
