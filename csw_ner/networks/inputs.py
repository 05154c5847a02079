"""Sentences as a model sees them, with the work that its members share done once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.tags import bio_labels, tags_from_spans
from csw_ner.gazetteer.bits import match_bits
from csw_ner.gazetteer.index import Match
from csw_ner.networks.resources import Resources
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.storage.cache import cached


@dataclass(frozen=True, eq=False)
class Inputs:
    """Sentences, none empty. Arrays are flat: a row for each word of each sentence in turn."""

    sentences: Sequence[Sentence]
    resources: Resources
    reused: bool = False
    """Whether other runs will want the same features, so that the slow ones are worth keeping on disk."""
    taught: Mapping[Sentence, np.ndarray] = field(default_factory=dict)
    """For some sentences, a teacher's probability of each label at each word."""

    @classmethod
    def prepare(
        cls, sentences: Sequence[Sentence], resources: Resources, casing: str, *, reused: bool = False
    ) -> "Inputs":
        def seen_as(sentence: Sentence) -> Sentence:
            tokens = tuple(token.strip() or token for token in sentence.tokens)
            tokens = tuple(map(str.lower, tokens)) if casing == "lower" else tokens
            return sentence if tokens == sentence.tokens else replace(sentence, tokens=tokens)

        return cls([seen_as(sentence) for sentence in sentences if len(sentence)], resources, reused)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(sentence) for sentence in self.sentences], np.int32)

    @cached_property
    def distinct_words(self) -> tuple[list[str], np.ndarray]:
        """Each different token once, and every word's place in that list."""
        places: dict[str, int] = {}
        ids = [places.setdefault(token, len(places)) for sentence in self.sentences for token in sentence.tokens]
        return list(places), np.array(ids, np.int32)

    @cached_property
    def pos_ids(self) -> np.ndarray | None:
        pos = self.resources.pos
        if pos is None:
            return None
        return self._kept("pos-tags", lambda: pos.fingerprint, lambda: pos.tag_ids(self.sentences))

    @cached_property
    def matches(self) -> list[list[Match]]:
        return [self.resources.gazetteer.matches(sentence.tokens) for sentence in self.sentences]

    def all_match_bits(self, types: Sequence[str]) -> np.ndarray:
        return self._kept(
            "match-bits",
            lambda: [self.resources.gazetteer.fingerprint, types],
            lambda: match_bits(self.matches, self.lengths.tolist(), types),
        )

    def label_ids(self, types: Sequence[str]) -> np.ndarray:
        """The gold tags in BIO, whatever scheme they came in, as places in `bio_labels(types)`."""
        ids = {label: index for index, label in enumerate(bio_labels(types))}
        tags = (tags_from_spans(sentence.spans(), len(sentence)) for sentence in self.sentences)
        return np.array([ids[tag] for sentence in tags for tag in sentence], np.int32)

    def targets(self, types: Sequence[str]) -> np.ndarray:
        """Each word's wanted probabilities: the teacher's where there are any, or else all on its tag."""
        targets = np.eye(2 * len(types) + 1, dtype=np.float32)[self.label_ids(types)]
        for sentence, end in zip(self.sentences, np.cumsum(self.lengths).tolist()) if self.taught else ():
            if (taught := self.taught.get(sentence)) is not None:
                targets[end - len(sentence) : end] = taught
        return targets

    @cached_property
    def _fingerprint(self) -> str:
        return hash_sentences(self.sentences)

    def _kept(self, kind: str, source: Callable[[], object], compute: Callable[[], np.ndarray]) -> np.ndarray:
        if not self.reused:
            return compute()
        return cached(
            kind,
            [self._fingerprint, source()],
            lambda path: save_arrays(path, {kind: compute()}),
            lambda path: load_arrays(path)[0][kind],
        )
