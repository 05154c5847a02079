"""The options with which `tag`, `submit` and `serve` open a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import Command, with_group
from csw_ner.errors import InputError

if TYPE_CHECKING:
    from csw_ner.tagging.tagger import Tagger


@dataclass(frozen=True)
class Opening:
    gazetteer: options.OtherLists = None
    keep_gazetteer: options.KeepLists = True
    overlay: options.Overlay = None
    outside_bias: Annotated[
        float, Option(help="Added to the model's bias on O. Below 0 finds more entities, and above 0 fewer.")
    ] = 0.0
    device: options.Device = "auto"
    threads: options.Threads = None
    precision: options.Precision = None

    def open(self, path: str, encoding: str) -> "Tagger":
        if not (self.keep_gazetteer or self.gazetteer):
            raise InputError("--replace-gazetteer needs the lists to use instead: add --gazetteer.")
        lists, overlay = (
            csw_ner.load_gazetteer(*given or (), encoding=encoding) for given in (self.gazetteer, self.overlay)
        )
        csw_ner.configure(device=self.device, threads=self.threads)
        tagger = csw_ner.load(path, precision=self.precision)
        if self.gazetteer:
            tagger = tagger.with_gazetteer(lists, keep_own=self.keep_gazetteer)
        if self.outside_bias:
            tagger = tagger.with_outside_bias(self.outside_bias)
        return tagger.with_overlay(overlay)


def opens_a_model(command: Command) -> Command:
    """They reach the command as one argument, `opening`."""
    return with_group(command, Opening, "opening")
