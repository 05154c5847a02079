"""The HTML templates in this folder. Everything put into them is escaped."""

import html
import unicodedata
from collections import Counter
from collections.abc import Callable

import jinja2

from csw_ner.display.colours import Palette
from csw_ner.text.normalizer import token_kind

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("csw_ner", "display"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def direction(text: str) -> str:
    """That of most of its words. A browser goes by the first letter, so a handle or a name misleads it."""
    words = (word for word in text.split() if token_kind(word) is None)
    kinds = Counter(next((unicodedata.bidirectional(c) for c in word if c.isalpha()), "") for word in words)
    return (
        "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "auto" if kinds["R"] + kinds["AL"] == kinds["L"] else "ltr"
    )


TEMPLATES.globals["direction"] = direction
_MARK = '<mark dir="auto" data-label="{}" data-id="{}" title="{}" style="background: {}">{}</mark>'


def marker() -> Callable[..., str]:
    """The function with which one page marks a text as of a type. It returns HTML."""
    colour = Palette()

    def mark(text: str, label: str, title: str = "", id: str | None = None) -> str:
        return _MARK.format(*map(html.escape, (label, id or "", title or label, colour(label), text)))

    return mark
