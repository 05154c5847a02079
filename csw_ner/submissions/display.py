"""A difference between submissions, for people to read."""

from csw_ner.corpus.sentence import Sentence
from csw_ner.reports.tables import format_comparison, markdown_table, percent
from csw_ner.submissions.differences import Change, Difference

_MOST_SHOWN = 20


def format_difference(difference: Difference, names: tuple[str, str]) -> str:
    if difference.identical:
        return f"The entities of all {len(difference.first):,} sentences are the same."
    rows = [[name, *own.values()] for name, own in difference.types.items()]
    parts = [
        _overview(difference, names),
        markdown_table(["Type", "In both", *(f"Only in {name}" for name in names)], rows),
    ]
    for change in difference.changes[:_MOST_SHOWN]:
        sides = (f"  {name}: {_bracketed(side)}" for name, side in _sides(change, names).items())
        verdict = f" ({_verdict(change, names)})" if change.verdict else ""
        parts.append("\n".join([f"Sentence {change.number}{verdict}", *sides]))
    if len(difference.changes) > _MOST_SHOWN:
        parts.append(
            f"{len(difference.changes) - _MOST_SHOWN:,} more sentences differ. `csw-ner diff --html FILE` shows all."
        )
    return "\n\n".join(parts)


def difference_page(difference: Difference, files: tuple[str, str]) -> str:
    """Return every change as HTML. The sides are called A and B, since their paths may be long."""
    from csw_ner.reports.mistakes import marked_pieces
    from csw_ner.reports.pages import TEMPLATES, marker

    names = ("A", "B")
    rows = [
        (
            change.number,
            {name: list(marked_pieces(_words(side), side.spans())) for name, side in _sides(change, names).items()},
            _verdict(change, names),
        )
        for change in difference.changes
    ]
    return TEMPLATES.get_template("differences.html").render(
        files=dict(zip(names, files)),
        overview=_overview(difference, names),
        types=difference.types,
        rows=rows,
        mark=marker(),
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
        f"{said} {names[0]} is right in {better['first']:,} of them, {names[1]} in {better['second']:,}, and neither "
        f"in {better['neither']:,}. Their F1 is {' and '.join(map(percent, difference.f1))}. That of {names[0]} minus "
        f"that of {names[1]}: {format_comparison(difference.comparison)}."
    )


def _sides(change: Change, names: tuple[str, str]) -> dict[str, Sentence]:
    return {**({"Gold": change.gold} if change.gold else {}), names[0]: change.first, names[1]: change.second}


def _verdict(change: Change, names: tuple[str, str]) -> str:
    verdicts = {"first": f"{names[0]} is right", "second": f"{names[1]} is right", "neither": "neither is right"}
    return verdicts[change.verdict] if change.verdict else ""


def _words(sentence: Sentence) -> list[str]:
    """Return the tokens. Where no file has them, each word's number stands in."""
    return [token or str(number) for number, token in enumerate(sentence.tokens, 1)]


def _bracketed(sentence: Sentence) -> str:
    words = _words(sentence)
    for start, end, label in sentence.spans():
        words[start] = f"[{words[start]}"
        words[end - 1] += f" {label}]"
    return " ".join(words)
