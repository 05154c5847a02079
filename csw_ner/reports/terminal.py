"""Printing users' text, which may hold escapes that would move a terminal's cursor or rewrite its screen."""

import base64
import json
import re
from typing import Any

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# JSON escapes the first 32 by itself. Some readers also break lines at the two Unicode separators.
_LEFT_BY_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out each control character but the tab and the line feed, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def show(text: str) -> None:
    print(printable(text))


def json_line(value: Any) -> str:
    """Return a value as one line of JSON. Values that JSON lacks, such as dates, become text, and NaN becomes null."""
    try:
        line = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_as_text)
    except ValueError:
        line = json.dumps(
            json.loads(json.dumps(value, default=_as_text), parse_constant=lambda _: None), ensure_ascii=False
        )
    return _LEFT_BY_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "as_py"):  # one of Arrow's times, which Python's own may not hold
        return str(value.cast("string").as_py())
    return str(value)
