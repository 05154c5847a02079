"""The HTML templates in this folder. Everything put into them is escaped."""

import zlib

import jinja2
from markupsafe import Markup

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("csw_ner", "display"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=jinja2.StrictUndefined,
)
_MARK = Markup('<mark dir="auto" data-label="{}" title="{}" style="background: hsl({} 85% 85%)">{}</mark>')


def hue(label: str) -> int:
    """A type has the same colour in every run."""
    return zlib.crc32(label.encode()) % 360


def _mark(text: str, label: str, title: str = "") -> Markup:
    return _MARK.format(label, title or label, hue(label), text)


TEMPLATES.globals["mark"] = _mark
