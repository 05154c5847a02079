"""What differs between two submissions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from csw_ner.corpus.alignment import for_predictions, read_predictions
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import Corpus, as_sentences, read_file
from csw_ner.corpus.scoring import entity_sets, score
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.significance import Comparison, compare
from csw_ner.errors import InputError
from csw_ner.files.lines import StrPath
from csw_ner.submissions.record import entities_of


@dataclass(frozen=True)
class Change:
    """A sentence whose tags differ. `number` counts from 1, and `verdict` says which side makes fewer mistakes."""

    number: int
    first: Sentence
    second: Sentence
    verdict: Literal["first", "second", "neither"] | None = None


@dataclass(frozen=True)
class Difference:
    """Two submissions, side by side.

    Attributes:
        first: Its sentences, with their tokens if any file had them.
        second: The other's.
        changes: The sentences whose tags differ.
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
        """Whether all tags are equal, in whichever layouts."""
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
    """Compare two submissions for the same test file.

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
    files = (read_file(path, for_predictions(options)) for path in (first, second))
    text = max(files, key=lambda file: file.has_tokens).sentences if corpus is None else corpus
    if not text:
        raise InputError(f"There are no sentences in {first} to compare.")
    sides = [
        [Sentence(s.tokens, own.tags) for s, own in zip(text, read_predictions(path, text, options))]
        for path in (first, second)
    ]
    return compare_tags(sides[0], sides[1], corpus if corpus and corpus[0].tags is not None else None)


def compare_tags(
    first: Sequence[Sentence], second: Sequence[Sentence], gold: Sequence[Sentence] | None = None
) -> Difference:
    def verdict(number: int) -> Any:
        if gold is None:
            return None
        wanted = gold[number : number + 1]
        ours, theirs = (
            len(set.symmetric_difference(*entity_sets(wanted, [side[number]], strict=False)))
            for side in (first, second)
        )
        return "first" if ours < theirs else "second" if theirs < ours else "neither"

    changes = [Change(n + 1, a, b, verdict(n)) for n, (a, b) in enumerate(zip(first, second)) if a.tags != b.tags]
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
