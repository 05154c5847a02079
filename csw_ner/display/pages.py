"""The HTML templates in this folder. Everything put into them is escaped."""

from collections.abc import Callable

import jinja2
from markupsafe import Markup

from csw_ner.display.colours import Palette

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("csw_ner", "display"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
_MARK = Markup('<mark dir="auto" data-label="{}" title="{}" style="background: {}">{}</mark>')


def marker() -> Callable[..., Markup]:
    """The function with which one page marks a text as of a type."""
    colour = Palette()
    return lambda text, label, title="": _MARK.format(label, title or label, colour(label), text)
