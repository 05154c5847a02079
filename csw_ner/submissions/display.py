"""A difference between submissions, for people to read."""

from csw_ner.corpus.sentence import Sentence
from csw_ner.reports.tables import format_comparison, markdown_table, percent
from csw_ner.submissions.differences import Change, Difference

_MOST_SHOWN = 20


def format_difference(difference: Difference, names: tuple[str, str]) -> str:
    if difference.identical:
        return f"The tags of all {len(difference.first):,} sentences are the same."
    rows = [[name, *own.values()] for name, own in difference.types.items()]
    parts = [
        _overview(difference, names),
        markdown_table(["Type", "In both", *(f"Only in {name}" for name in names)], rows),
    ]
    for change in difference.changes[:_MOST_SHOWN]:
        sides = (f"  {name}: {_bracketed(side)}" for name, side in zip(names, (change.first, change.second)))
        parts.append("\n".join([f"Sentence {change.number} {_verdict(change, names)}".strip(), *sides]))
    if len(difference.changes) > _MOST_SHOWN:
        parts.append(
            f"{len(difference.changes) - _MOST_SHOWN:,} more sentences differ. `csw-ner diff --html FILE` shows all."
        )
    return "\n\n".join(parts)


def difference_page(difference: Difference, names: tuple[str, str]) -> str:
    """Return the page of mistakes, with the first side in the place of the gold."""
    from csw_ner.reports.mistakes import mistakes_page

    first, second = ([Sentence(_words(s), s.tags) for s in side] for side in (difference.first, difference.second))
    return mistakes_page(
        first,
        second,
        title=f"{names[1]} against {names[0]}",
        sides_named=names,
        introduction=f"{_overview(difference, names)} Below, {names[1]} is scored as if {names[0]} were right.",
        notes={change.number: _verdict(change, names) for change in difference.changes},
    )


def _overview(difference: Difference, names: tuple[str, str]) -> str:
    said = (
        f"{len(difference.changes):,} of {len(difference.first):,} sentences differ. "
        f"The entities agree with F1 {percent(difference.agreement)}."
    )
    if difference.f1 is None or difference.comparison is None:
        return said
    better = difference.to_dict()["better"]
    return (
        f"{said} {names[0]} is better in {better['first']:,} of them, and {names[1]} in {better['second']:,}. Their F1 "
        f"is {' and '.join(map(percent, difference.f1))}, a difference of {format_comparison(difference.comparison)}."
    )


def _verdict(change: Change, names: tuple[str, str]) -> str:
    return (
        ""
        if change.verdict is None
        else f"({dict(zip(('first', 'second'), names)).get(change.verdict, 'neither')} is better)"
    )


def _words(sentence: Sentence) -> list[str]:
    """Return the tokens. Where no file has them, each word's number stands in."""
    return [token or str(number) for number, token in enumerate(sentence.tokens, 1)]


def _bracketed(sentence: Sentence) -> str:
    words = _words(sentence)
    for start, end, label in sentence.spans():
        words[start] = f"[{words[start]}"
        words[end - 1] += f" {label}]"
    return " ".join(words)
