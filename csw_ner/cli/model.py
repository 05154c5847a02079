"""Opening a model as `tag` and `submit` do."""

from typing import TYPE_CHECKING

import csw_ner
from csw_ner.cli import options

if TYPE_CHECKING:
    from csw_ner.tagging.tagger import Tagger


def open_model(
    path: str,
    lists: list[str] | None,
    keep_own: bool,
    encoding: str,
    device: options.Device,
    threads: int | None,
    precision: options.Precision,
) -> "Tagger":
    gazetteer = csw_ner.load_gazetteer(*lists, encoding=encoding) if lists else None
    csw_ner.configure(device=device, threads=threads)
    tagger = csw_ner.load(path, precision=precision)
    return tagger if gazetteer is None else tagger.with_gazetteer(gazetteer, keep_own=keep_own)
