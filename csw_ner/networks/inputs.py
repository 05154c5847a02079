"""Sentences as a model sees them, with the work that its members share done once."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from csw_ner.corpus.folding import fold, is_plain
from csw_ner.corpus.labels import Labels, is_partly_labelled
from csw_ner.corpus.normalizer import token_kind
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.errors import InputError
from csw_ner.networks.batching import Batch, number_distinct
from csw_ner.resources.cache import cached_array
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import Match, match_bits

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Inputs:
    """Sentences, none empty. Arrays are flat: a row for each word of each sentence in turn."""

    sentences: Sequence[Sentence]
    resources: Resources
    reused: bool = False
    """Whether other runs will want the same features, so that the slow ones are worth keeping on disk."""
    hard: frozenset[Sequence[str]] = frozenset()
    """The tokens of entity-free sentences that every epoch should have."""
    rehearsal: Sequence[Sentence] = ()
    """Generated sentences with the probabilities of the model that is being fine-tuned, of which an epoch has some."""
    drawn_from: "Inputs | None" = None
    """The training data, if this is one epoch's version of it."""

    @classmethod
    def prepare(
        cls, sentences: Sequence[Sentence], resources: Resources, casing: str, *, reused: bool = False
    ) -> "Inputs":
        def seen_as(sentence: Sentence) -> Sentence:
            typed = sentence.tokens
            tokens = tuple(map(str.strip, typed if is_plain("".join(typed)) else map(fold, typed)))
            if "" in tokens:
                tokens = tuple(token or whole for token, whole in zip(tokens, typed))
            tokens = tuple(map(str.lower, tokens)) if casing == "lower" else tokens
            return sentence if tokens == sentence.tokens else replace(sentence, tokens=tokens)

        return cls([seen_as(sentence) for sentence in sentences if len(sentence)], resources, reused)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(sentence) for sentence in self.sentences], np.int32)

    @cached_property
    def distinct_words(self) -> tuple[list[str], np.ndarray]:
        """Each different token once, and every word's place in that list."""
        words, ids = number_distinct(list(chain.from_iterable(sentence.tokens for sentence in self.sentences)))
        # A text that was cut in the middle of an emoji ends in half a surrogate pair, which no library can encode.
        return [word if word.isascii() else _SURROGATE.sub("\ufffd", word) for word in words], ids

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

    def targets(self, labels: Labels) -> Batch:
        """Return what training aims at, as one of two arrays with a row for each word and a column for each label.

        `targets` has probabilities: a teacher's, or else all on the gold tag. If some sentence is partly labelled and
        there is no teacher, `allowed` has 1 at each label that would be right.
        """
        taught = [sentence.probabilities for sentence in self.sentences if sentence.probabilities is not None]
        if taught:
            if len(taught) < len(self.sentences) or {rows.shape[1] for rows in taught} != {len(labels)}:
                raise InputError(f"If a sentence has probabilities, all need them, for {', '.join(labels.names)}.")
            return {"targets": np.concatenate(taught, dtype=np.float32)}
        # One compiled step serves all epochs, so they must agree on the name.
        name = "allowed" if any(map(is_partly_labelled, (self.drawn_from or self).sentences)) else "targets"
        return {name: labels.allowed(self.sentences).astype(np.float32)}

    @cached_property
    def _fingerprint(self) -> str:
        return hash_sentences(self.sentences)

    def _kept(self, kind: str, source: Callable[[], object], compute: Callable[[], np.ndarray]) -> np.ndarray:
        return cached_array(kind, [self._fingerprint, source()], compute) if self.reused else compute()


_NEXT_TO_NEVER = 0.01


def kinds_in_names(sentences: Iterable[Sentence], kinds: Collection[str]) -> dict[str, int]:
    """Return those of the `kinds` that at least one entity in a hundred holds, and how many entities do."""
    mentions = [sentence.mention(span) for sentence in sentences for span in sentence.spans()]
    counts = Counter(kind for mention in mentions for kind in set(map(token_kind, mention)))
    return {kind: counts[kind] for kind in kinds if counts[kind] >= max(1, _NEXT_TO_NEVER * len(mentions))}
