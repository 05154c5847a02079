"""The spaCy component `csw_ner`. spaCy imports this module for every pipeline, so the tagger is imported on use."""

import io
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans, minibatch, raise_error

import csw_ner
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath

Span.set_extension("csw_ner_score", default=None, force=True)
Token.set_extension("csw_ner_language", default=None, force=True)


class EntityFinder:
    """Sets `doc.ents`, around any that an earlier component set. It opens its model on first use.

    It cannot do so sooner: `spacy.load` makes it from the saved config, whose paths may be gone, before `from_disk`.
    """

    def __init__(
        self, name: str, model: str, overlay: list[str], patterns: list[str], min_score: float, languages: bool
    ) -> None:
        self.name, self._model, self._lists, self._patterns = name, model, overlay, patterns
        self._min_score, self._languages = min_score, languages
        self._on_error: Callable[..., None] = raise_error

    @cached_property
    def _parts(self) -> "tuple[csw_ner.Tagger, csw_ner.Gazetteer]":
        return csw_ner.load(self._model), csw_ner.load_gazetteer(*self._lists)

    @property
    def tagger(self) -> "csw_ner.Tagger":
        model, overlay = self._parts
        return model.with_overlay(overlay).with_patterns(*self._patterns)

    @property
    def labels(self) -> tuple[str, ...]:
        """The types. There are none if the model's files are gone, as when `spacy.load` asks before `from_disk`."""
        try:
            return tuple(label[2:] for label in self.tagger.labels[1::2])
        except InputError:
            return ()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotated([doc])[0]

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            try:
                yield from self._annotated(batch)
            except InputError:
                for doc in batch:  # one at a time, so that only the bad ones go to the handler
                    try:
                        yield self(doc)
                    except InputError as error:
                        self._on_error(self.name, self, [doc], error)

    def set_error_handler(self, handler: Callable[..., None]) -> None:
        self._on_error = handler

    def get_error_handler(self) -> Callable[..., None]:
        return self._on_error

    def score(self, examples: Iterable[Any], **_options: Any) -> dict[str, Any]:
        return dict(get_ner_prf(examples))

    def to_disk(self, path: StrPath, exclude: Iterable[str] = ()) -> None:
        """Save the model and the lists themselves, so that the pipeline needs nothing else."""
        model, overlay = self._parts
        overlay.save(Path(path, "overlay"), force=True)
        if self._model != "lookup":
            model.save(Path(path, "model"), force=True)

    def from_disk(self, path: StrPath, exclude: Iterable[str] = ()) -> "EntityFinder":
        model = csw_ner.load("lookup" if self._model == "lookup" else Path(path, "model"))
        self._parts = model, csw_ner.Gazetteer.open(Path(path, "overlay"))
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        """Return the folder of `to_disk`, as a zip archive."""
        with tempfile.TemporaryDirectory() as scratch:
            self.to_disk(Path(scratch, "parts"))
            return Path(shutil.make_archive(f"{scratch}/parts", "zip", f"{scratch}/parts")).read_bytes()

    def from_bytes(self, content: bytes, exclude: Iterable[str] = ()) -> "EntityFinder":
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)  # the model maps its files
        zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
        return self.from_disk(folder)

    def _annotated(self, docs: list[Doc]) -> list[Doc]:
        # From the text, since the model learned from other tokens than spaCy's.
        results = self.tagger.tag([doc.text for doc in docs], languages=self._languages, min_score=self._min_score)
        for doc, result in zip(docs, results):
            for word in reversed(result.words or ()):  # so that a token of several words takes the first's language
                for token in doc.char_span(word.start or 0, word.end or 0, alignment_mode="expand") or ():
                    token._.csw_ner_language = word.language
            free: dict[Span, float] = {}
            for entity in result.entities:
                span = doc.char_span(entity.start, entity.end, entity.label, entity.id or 0, alignment_mode="expand")
                if span is not None and not any(token.ent_type for token in span):
                    free.setdefault(span, entity.score)
            kept = filter_spans(free)
            doc.set_ents(kept, default="unmodified" if doc.has_annotation("ENT_IOB") else "outside")
            for span in kept:
                span._.csw_ner_score = free[span]
        return docs


@Language.factory(
    "csw_ner",
    default_config={"model": "spanglish", "overlay": [], "patterns": [], "min_score": 0.0, "languages": False},
    assigns=["doc.ents"],
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_component(
    nlp: Language, name: str, model: str, overlay: list[str], patterns: list[str], min_score: float, languages: bool
) -> EntityFinder:
    return EntityFinder(name, model, overlay, patterns, min_score, languages)
