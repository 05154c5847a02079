"""How a model is opened for tagging. `tag`, `submit`, `serve`, `score` and `reproduce` all describe it this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.model.recipe import Precision
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.gazetteer.lists import GazetteerSource, load_gazetteer
from csw_ner.tagging.tagger import Tagger, load


@dataclass(frozen=True)
class Opening:
    """A model's name, and the changes that the user asks for. `submit` documents each field."""

    model: StrPath
    gazetteer: Sequence[GazetteerSource] = ()
    keep_gazetteer: bool = True
    overlay: Sequence[GazetteerSource] = ()
    fuzzy: bool = False
    outside_bias: float = 0.0
    precision: Precision | None = None
    patterns: Sequence[str] = ()
    encoding: str = DEFAULT_ENCODING

    @cached_property
    def lists(self) -> dict[str, Gazetteer]:
        """The `gazetteer` and the `overlay`, where they are given."""
        given = {"gazetteer": self.gazetteer, "overlay": self.overlay}
        return {role: load_gazetteer(*sources, encoding=self.encoding) for role, sources in given.items() if sources}

    @cached_property
    def unchanged(self) -> Tagger:
        """The model as it was saved."""
        return load(self.model, precision=self.precision)

    @cached_property
    def tagger(self) -> Tagger:
        if not (self.keep_gazetteer or self.gazetteer):
            raise InputError("--replace-gazetteer needs the lists to use instead: add --gazetteer.")
        lists, tagger = self.lists, self.unchanged
        if "gazetteer" in lists:
            tagger = tagger.with_gazetteer(lists["gazetteer"], keep_own=self.keep_gazetteer)
        if self.outside_bias:
            tagger = tagger.with_outside_bias(self.outside_bias)
        return tagger.with_overlay(lists.get("overlay", Gazetteer()), fuzzy=self.fuzzy).with_patterns(*self.patterns)
