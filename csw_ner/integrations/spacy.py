"""The spaCy component `csw_ner`. spaCy finds it through an entry point, so nothing needs importing."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from csw_ner.gazetteer.index import Gazetteer
from csw_ner.gazetteer.lists import load_gazetteer
from csw_ner.storage.lines import StrPath
from csw_ner.tagging.source import LOOKUP
from csw_ner.tagging.tagger import Tagger, load

Span.set_extension("csw_ner_score", default=None, force=True)


class EntityFinder:
    """Sets `doc.ents`, around any that an earlier component set. It opens its model on first use.

    It cannot do so sooner: `spacy.load` makes it from the saved config, whose paths may be gone, before `from_disk`.
    """

    def __init__(self, model: StrPath, overlay: list[str], min_score: float) -> None:
        self._model, self._lists, self._min_score = model, overlay, min_score

    @cached_property
    def _parts(self) -> tuple[Tagger, Gazetteer]:
        return load(self._model), load_gazetteer(*self._lists)

    @property
    def tagger(self) -> Tagger:
        model, overlay = self._parts
        return model.with_overlay(overlay)

    @property
    def labels(self) -> tuple[str, ...]:
        """Empty until the model is open, since `spacy.load` asks for them before `from_disk`."""
        return tuple(label[2:] for label in self.tagger.labels[1::2]) if "_parts" in vars(self) else ()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            # From the text, since the model learned from other tokens than spaCy's.
            for doc, result in zip(batch, self.tagger.tag([doc.text for doc in batch], min_score=self._min_score)):
                free: dict[Span, float] = {}
                for entity in result.entities:
                    span = doc.char_span(
                        entity.start, entity.end, entity.label, entity.id or 0, alignment_mode="expand"
                    )
                    if span is not None and not any(token.ent_type for token in span):
                        free.setdefault(span, entity.score)
                kept = filter_spans(free)
                doc.set_ents(kept, default="unmodified" if doc.has_annotation("ENT_IOB") else "outside")
                for span in kept:
                    span._.csw_ner_score = free[span]
                yield doc

    def to_disk(self, path: StrPath, exclude: Iterable[str] = ()) -> None:
        """The model and the lists themselves, so that the pipeline needs nothing else."""
        model, overlay = self._parts
        overlay.save(Path(path, "overlay"), force=True)
        if self._model != LOOKUP:
            model.save(Path(path, "model"), force=True)

    def from_disk(self, path: StrPath, exclude: Iterable[str] = ()) -> "EntityFinder":
        model = load(LOOKUP if self._model == LOOKUP else Path(path, "model"))
        self._parts = model, Gazetteer.open(Path(path, "overlay"))
        return self


@Language.factory(
    "csw_ner", default_config={"model": "spanglish", "overlay": [], "min_score": 0.0}, assigns=["doc.ents"]
)
def make_component(nlp: Language, name: str, model: str, overlay: list[str], min_score: float) -> EntityFinder:
    return EntityFinder(model, overlay, min_score)
