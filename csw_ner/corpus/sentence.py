"""The unit that every reader gives and every model takes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby
from typing import TYPE_CHECKING, Any

from csw_ner.corpus.tags import Span, parse_tag, spans_from_tags
from csw_ner.errors import InputError
from csw_ner.files.hashing import hash_value

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence or tweet of a corpus.

    Args:
        tokens: The words, as they were read.
        tags: An entity tag for each word, such as `O` or `B-PER`, if the sentence is labelled.
        pos: A part-of-speech tag for each word, in the CMU ARK tagset.
        lines: The line of the file that each word came from.
        languages: A language id for each word, such as `lang1` or `other`. A model learns to give them.
        labelled_types: The only types that the labeller looked for. `O` then means "none of these".
        probabilities: A teacher's probability of each label at each word, which training aims at in place of the tags.
        origin: The name and hash of the file that it was read from, and how it was read, for a model's record.

    Example:
        Sentence(["Vamos", "a", "Lima"], ["O", "O", "B-LOC"]).spans()  # [Span(start=2, end=3, label="LOC")]
    """

    tokens: Sequence[str]
    tags: Sequence[str] | None = None
    pos: Sequence[str] | None = None
    lines: Sequence[int] = field(default=(), compare=False)
    languages: Sequence[str] | None = field(default=None, kw_only=True, repr=False, compare=False)
    labelled_types: frozenset[str] | None = field(default=None, kw_only=True, repr=False)
    probabilities: "np.ndarray | None" = field(default=None, kw_only=True, repr=False, compare=False)

    origin: dict[str, Any] | None = field(default=None, kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.tokens, str):
            raise InputError(f"A Sentence takes a list of tokens, not the string {self.tokens!r}.")
        object.__setattr__(self, "tokens", tuple(self.tokens))
        for name in ("tags", "pos", "languages", "probabilities"):
            values = getattr(self, name)
            if values is not None and len(values) != len(self.tokens):
                raise InputError(f"A sentence has {len(self.tokens)} tokens but {len(values)} {name}.")
        if self.pos is not None:
            object.__setattr__(self, "pos", tuple(self.pos))
        if self.labelled_types is not None:
            object.__setattr__(self, "labelled_types", frozenset(self.labelled_types))
        if self.tags is not None:
            tags = tuple(map(parse_tag, self.tags))
            if None in tags:
                raise InputError(f"{self.tags[tags.index(None)]!r} is not a tag such as O, B-PER or I-PER.")
            object.__setattr__(self, "tags", tags)

    def __len__(self) -> int:
        return len(self.tokens)

    def spans(self, *, strict: bool = False) -> list[Span]:
        return spans_from_tags(self.tags or (), strict=strict)

    def mention(self, span: Span) -> tuple[str, ...]:
        return tuple(self.tokens[span.start : span.end])


def count_entities(sentences: Iterable[Sentence]) -> dict[str, int]:
    """Return entities of each type, in the types' alphabetical order."""
    return dict(sorted(Counter(span.label for sentence in sentences for span in sentence.spans()).items()))


def hash_sentences(sentences: Iterable[Sentence]) -> str:
    def content(sentence: Sentence) -> list[object]:
        partly = [] if sentence.labelled_types is None else [sorted(sentence.labelled_types)]
        taught = [] if sentence.probabilities is None else [sha256(sentence.probabilities.tobytes()).hexdigest()]
        return [sentence.tokens, sentence.tags, sentence.pos, *partly, *taught]

    return hash_value(list(map(content, sentences)))


def origins_of(sentences: Iterable[Sentence]) -> list[dict[str, Any] | None]:
    """Return the origin of each file in turn. It is None for sentences that were made, cut or changed in Python."""
    runs = (list(run) for _, run in groupby(sentences, lambda sentence: id(sentence.origin)))
    return [own if (own := run[0].origin) and own.get("content") == hash_sentences(run) else None for run in runs]
