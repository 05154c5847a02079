"""What differs between two submissions."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from csw_ner.corpus.alignment import (
    check_aligned,
    on_shared_tokens,
    read_predicted_tags,
)
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.relabelling import spelled_like
from csw_ner.corpus.scoring import entity_sets, score
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.significance import Comparison, compare
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.submissions.record import entities_of


@dataclass(frozen=True)
class Change:
    """A sentence whose entities differ. `number` counts from 1, and `verdict` says which side has the gold ones."""

    number: int
    first: Sentence
    second: Sentence
    verdict: Literal["first", "second", "neither"] | None = None
    gold: Sentence | None = None


@dataclass(frozen=True)
class Difference:
    """Two submissions, side by side.

    Attributes:
        first: Its sentences, with their tokens if any file had them.
        second: The other's.
        changes: The sentences whose entities differ.
        types: For each type, how many entities are in `both`, in the `first` alone and in the `second` alone.
        f1: Of each side, if the corpus has labels.
        comparison: The paired test of the first's F1 minus the second's, if the corpus has labels.

    Example:
        diff("old.txt", "new.txt", corpus="dev.conll").comparison.p_value
    """

    first: Sequence[Sentence] = field(repr=False)
    second: Sequence[Sentence] = field(repr=False)
    changes: list[Change] = field(repr=False)
    types: dict[str, dict[str, int]]
    f1: tuple[float, float] | None = None
    comparison: Comparison | None = None

    @property
    def identical(self) -> bool:
        """Whether all entities are equal, in whichever layouts and tagging schemes."""
        return not self.changes

    @property
    def agreement(self) -> float:
        """The entity F1 of one side against the other."""
        both, first, second = (sum(own[side] for own in self.types.values()) for side in ("both", "first", "second"))
        return 2 * both / (2 * both + first + second) if first or second else 1.0

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner diff --json` prints."""
        counts = {"sentences": len(self.first), "changed": len(self.changes), "agreement": self.agreement}
        fields = {
            "identical": self.identical,
            **counts,
            "types": self.types,
            "numbers": [c.number for c in self.changes],
        }
        if self.comparison is None:
            return fields
        better = {
            side: sum(change.verdict == side for change in self.changes) for side in ("first", "second", "neither")
        }
        return {**fields, "f1": self.f1, "better": better, **vars(self.comparison)}


def diff(first: StrPath, second: StrPath, *, corpus: Corpus | None = None) -> Difference:
    """Compare the entities of two submissions for the same test file, by their place in the text.

    Args:
        first: A submission, in either layout.
        second: Another.
        corpus: The test file, to see the changes in their text. If it has labels, it says which side is right.

    Returns:
        The sentences and the entities that differ.

    Example:
        [change.number for change in diff("old.txt", "new.txt").changes]
    """
    return diff_files(first, second, None if corpus is None else as_sentences(corpus), ReadOptions())


def diff_files(first: StrPath, second: StrPath, corpus: Sequence[Sentence] | None, options: ReadOptions) -> Difference:
    files = [read_predicted_tags(path, replace(options, cuts_at_spans=True)) for path in (first, second)]
    text = max(files, key=lambda file: file.has_tokens).sentences if corpus is None else corpus
    if not text:
        raise InputError(f"There are no sentences in {first} to compare.")
    role, sides = "other file's" if corpus is None else "test", []
    for path, file in zip((first, second), files):
        if not file.has_tokens or len(file.sentences) != len(text):
            check_aligned(text, file.sentences, str(path), role)
        sides.append(
            file.sentences
            if file.has_tokens
            else [Sentence(s.tokens, own.tags) for s, own in zip(text, file.sentences)]
        )
    text, ours, theirs = zip(*map(on_shared_tokens, zip(text, *sides)))
    check_aligned(text, ours, str(first), role)
    check_aligned(text, theirs, str(second), role)
    return compare_tags(ours, theirs, text if corpus and corpus[0].tags is not None else None)


def compare_tags(
    first: Sequence[Sentence], second: Sequence[Sentence], gold: Sequence[Sentence] | None = None
) -> Difference:
    spelled = spelled_like([*first, *second], list(count_entities(gold or first)))
    first, second = spelled[: len(first)], spelled[len(first) :]
    pairs = enumerate(zip(first, second))
    changes = [_change(n + 1, a, b, gold[n] if gold else None) for n, (a, b) in pairs if a.spans() != b.spans()]
    ours, theirs = set(entities_of(first)), set(entities_of(second))
    counts = {
        side: Counter(span.label for _, span in own)
        for side, own in (("both", ours & theirs), ("first", ours - theirs), ("second", theirs - ours))
    }
    types = {
        name: {side: own[name] for side, own in counts.items()}
        for name in sorted({span.label for _, span in ours | theirs})
    }
    if gold is None:
        return Difference(first, second, changes, types)
    return Difference(
        first, second, changes, types, (score(gold, first).f1, score(gold, second).f1), compare(gold, first, second)
    )


def _change(number: int, first: Sentence, second: Sentence, gold: Sentence | None) -> Change:
    if gold is None:
        return Change(number, first, second)
    is_right = [operator.eq(*entity_sets([gold], [side], strict=False)) for side in (first, second)]
    verdict: Any = "neither" if is_right[0] == is_right[1] else "first" if is_right[0] else "second"
    return Change(number, first, second, verdict, gold)
