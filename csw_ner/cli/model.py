"""The options with which `tag`, `submit` and `serve` open a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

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
    fuzzy: Annotated[
        bool, Option("--fuzzy", help="Also find an overlay's or lookup's names when mistyped, joined or in the plural.")
    ] = False
    outside_bias: Annotated[
        float, Option(help="Added to the model's bias on O. Below 0 finds more entities, and above 0 fewer.")
    ] = 0.0
    device: options.Device = "auto"
    threads: options.Threads = None
    precision: options.Precision = None

    def adjustments(self, encoding: str) -> dict[str, Any]:
        """It also applies the device and the threads."""
        if not (self.keep_gazetteer or self.gazetteer):
            raise InputError("--replace-gazetteer needs the lists to use instead: add --gazetteer.")
        lists, overlay = (
            given and csw_ner.load_gazetteer(*given, encoding=encoding)
            for given in (self.gazetteer or None, self.overlay or None)
        )
        csw_ner.configure(device=self.device, threads=self.threads)
        return {
            "gazetteer": lists,
            "keep_gazetteer": self.keep_gazetteer,
            "overlay": overlay,
            "fuzzy": self.fuzzy,
            "outside_bias": self.outside_bias,
        }

    def open(self, path: str, encoding: str) -> "Tagger":
        from csw_ner.tagging.opening import Adjustments

        return Adjustments(**self.adjustments(encoding)).applied_to(csw_ner.load(path, precision=self.precision))


def opens_a_model(command: Command) -> Command:
    """They reach the command as one argument, `opening`."""
    return with_group(command, Opening, "opening")
