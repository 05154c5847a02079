"""The HTML templates in this folder, and the colours of their entities. Everything put into them is escaped."""

import colorsys
import unicodedata
from collections import Counter
from collections.abc import Callable

import jinja2
from markupsafe import escape

from csw_ner.corpus.normalizer import token_kind

# Light enough for black text. They differ in lightness too, since hue alone does not part so many.
_USUAL = {
    "PER": "#8ec5ff",
    "LOC": "#8fe388",
    "ORG": "#ffb060",
    "PROD": "#fff176",
    "TITLE": "#d3a6ff",
    "GROUP": "#ff9a9a",
    "EVENT": "#6fe6e0",
    "TIME": "#ffd3ec",
    "OTHER": "#c9cdd2",
}
# Okabe and Ito's, which colour-blind readers can tell apart.
_LANGUAGES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_NO_LANGUAGE = {"other": "#d0d7de", "ne": "#57606a"}
_GOLDEN_TURN = 0.381966


class Palette:
    """For one page. A usual type has its own colour if that is still free, and any other takes one that is."""

    def __init__(self) -> None:
        self._colours: dict[str, str] = {}

    def __call__(self, label: str) -> str:
        if label not in self._colours:
            wanted = [*filter(None, [_USUAL.get(label)]), *reversed(_USUAL.values())]
            free = (colour for colour in wanted if colour not in self._colours.values())
            self._colours[label] = next(free, None) or _made_up(len(self._colours))
        return self._colours[label]


class LanguagePalette:
    """For one page. Each language takes the next dark colour, and the ids of no language are grey."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    def __call__(self, language: str) -> str:
        if language.lower() in _NO_LANGUAGE:
            return _NO_LANGUAGE[language.lower()]
        place = self._places.setdefault(language, len(self._places))
        return _LANGUAGES[place] if place < len(_LANGUAGES) else _made_up(place)


def _made_up(number: int) -> str:
    channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.66, 0.5)
    return f"#{bytes(int(255 * channel) for channel in channels).hex()}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("csw_ner", "reports"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)


def direction(text: str) -> str:
    """Return the writing direction of most of the words.

    A browser goes by the first letter, so a handle or a name misleads it.
    """
    words = (word for word in text.split() if token_kind(word) is None)
    kinds = Counter(next((unicodedata.bidirectional(c) for c in word if c.isalpha()), "") for word in words)
    return (
        "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "auto" if kinds["R"] + kinds["AL"] == kinds["L"] else "ltr"
    )


TEMPLATES.globals["direction"] = direction
_MARK = '<mark dir="auto" data-label="{}" data-id="{}" title="{}" style="background: {}">{}</mark>'


def marker() -> Callable[..., str]:
    """Return the function with which one page marks a text as of a type. It returns HTML."""
    colour = Palette()

    def mark(text: str, label: str, title: str = "", id: str | None = None) -> str:
        return _MARK.format(*map(escape, (label, id or "", title or label, colour(label), text)))

    return mark
