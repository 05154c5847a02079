"""A model's entity types, and the place of each BIO label in its arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE, choices_of, is_open, tags_from_spans


@dataclass(frozen=True)
class Labels:
    """`O`, then `B-` and `I-` of each type. Type k is at 2k + 1 and 2k + 2, here and in every array."""

    types: Sequence[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", tuple(self.types))

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Labels":
        """Return every type that the sentences name, in alphabetical order."""
        return cls(sorted({name for found in count_entities(sentences) for name in choices_of(found)} - {OUTSIDE}))

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "Labels":
        return cls([name.removeprefix("B-") for name in names[1::2]])

    @cached_property
    def names(self) -> list[str]:
        return [OUTSIDE, *(f"{prefix}-{name}" for name in self.types for prefix in "BI")]

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def ids(self, sentences: Iterable[Sentence]) -> np.ndarray:
        """Return the place of each word's tag, whatever scheme the tags came in. No type may be open."""
        return np.array([self.places[tag] for sentence in sentences for tag in _bio_tags(sentence)], np.int32)

    def allowed(self, sentences: Iterable[Sentence]) -> np.ndarray:
        """Return, for each word, which labels its tag leaves possible.

        That is one label, unless it is partly labelled.
        """

        @cache
        def row(tag: str, labelled_types: frozenset[str] | None) -> bytes:
            possible = set(self._possible(tag, labelled_types))
            return bytes(name in possible for name in self.names)

        rows = (row(tag, sentence.labelled_types) for sentence in sentences for tag in _bio_tags(sentence))
        return np.frombuffer(b"".join(rows), bool).reshape(-1, len(self))

    def allowed_among_known(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """Like `allowed`, for sentences that may have other types. Those words may have any label."""
        every = Labels([*self.types, *sorted(set(Labels.of(sentences).types) - set(self.types))])
        allowed = every.allowed(sentences)[:, : len(self)]
        return allowed | ~allowed.any(axis=1, keepdims=True)

    def probabilities_from(self, others: "Labels", probabilities: np.ndarray) -> np.ndarray:
        """Rearrange the probabilities of other labels as those of these. A type that these lack counts as `O`."""
        places = [self.places.get(name, 0) for name in others.names]
        rearranged: np.ndarray = (probabilities @ np.eye(len(self))[places]).astype(np.float32)
        return rearranged

    def tagged(self, sentences: Iterable[Sentence], ids: np.ndarray) -> list[Sentence]:
        """Return the sentences with these labels, which run through them all, in place of any that they had."""
        tags = iter([self.names[place] for place in ids.tolist()])
        return [Sentence(s.tokens, [next(tags) for _ in s.tokens], s.pos, s.lines) for s in sentences]

    def _possible(self, tag: str, labelled_types: frozenset[str] | None) -> Iterator[str]:
        prefix, _, entity_type = tag.partition("-")
        if tag == OUTSIDE:
            unlabelled = [] if labelled_types is None else [name for name in self.types if name not in labelled_types]
            yield from Labels(unlabelled).names
        elif entity_type == ANY_TYPE:
            # Names with no type have no boundaries either, so a later word may start another.
            yield from (f"{either}-{name}" for name in self.types for either in {"B", prefix})
        else:
            yield from (name if name == OUTSIDE else f"{prefix}-{name}" for name in choices_of(entity_type))


def is_partly_labelled(sentence: Sentence) -> bool:
    return sentence.labelled_types is not None or any(is_open(tag[2:]) for tag in sentence.tags or ())


def _bio_tags(sentence: Sentence) -> Sequence[str]:
    return tags_from_spans(sentence.spans(), len(sentence))
