"""Opening a model with the changes that a user may ask for at tagging time."""

from dataclasses import dataclass

from csw_ner.gazetteer.index import Gazetteer
from csw_ner.tagging.tagger import Tagger


@dataclass(frozen=True)
class Adjustments:
    gazetteer: Gazetteer | None = None
    keep_gazetteer: bool = True
    overlay: Gazetteer | None = None
    outside_bias: float = 0.0
    fuzzy: bool = False

    def applied_to(self, tagger: Tagger) -> Tagger:
        if self.gazetteer is not None:
            tagger = tagger.with_gazetteer(self.gazetteer, keep_own=self.keep_gazetteer)
        if self.outside_bias:
            tagger = tagger.with_outside_bias(self.outside_bias)
        return tagger.with_overlay(*([] if self.overlay is None else [self.overlay]), fuzzy=self.fuzzy)
