"""Scores as Markdown tables, which read well in a terminal too."""

from collections.abc import Iterable, Sequence

from csw_ner.corpus.language_scores import LanguageScores
from csw_ner.corpus.scoring import Groups, Scores
from csw_ner.corpus.significance import Comparison


def markdown_table(heading: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return a table whose first column is aligned left, and the others right."""
    cells = [[str(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


def format_scores(scores: Scores) -> str:
    """Format the scores as in the 2018 paper's Table 2."""
    rows = [[name, *map(percent, (c.precision, c.recall, c.f1)), c.gold] for name, c in scores.types.items()]
    entities = sum(counts.gold for counts in scores.types.values())
    rows.append(["Overall", *map(percent, (scores.precision, scores.recall, scores.f1)), entities])
    stray = "opens no entity" if scores.strict else "opens an entity"
    return (
        f"{markdown_table(['Type', 'Precision', 'Recall', 'F1', 'Entities'], rows)}\n\n"
        f"Macro F1 {percent(scores.macro_f1)}, surface-form F1 {percent(scores.surface_f1)}. "
        f"Mode: {scores.mode} (a stray I- {stray})."
    )


def format_language_scores(scores: LanguageScores) -> str:
    rows = [[name, *map(percent, (c.precision, c.recall, c.f1)), c.gold] for name, c in scores.ids.items()]
    table = markdown_table(["Language id", "Precision", "Recall", "F1", "Words"], rows)
    return f"{table}\n\nAccuracy {percent(scores.accuracy)}, weighted F1 {percent(scores.weighted_f1)}."


def format_groups(groups: Groups, language_source: str) -> str:
    """Format the scores of each group. A way of sorting that puts every entity in one group is left out."""
    rows = [
        [f"{way}: {group}", *map(percent, (c.precision, c.recall, c.f1)), c.gold]
        for way, own in groups.items()
        for group, c in own.items()
        if len(own) > 1
    ]
    table = markdown_table(["Group", "Precision", "Recall", "F1", "Entities"], rows)
    told = f"\n\nLanguages are told by their {language_source.removeprefix('language ')}." * ("place" in groups)
    return table + told if rows else ""


def format_comparison(comparison: Comparison) -> str:
    low, high = (f"{100 * bound:+.2f}" for bound in comparison.interval)
    return f"{100 * comparison.difference:+.2f} (95% paired interval {low} to {high}, p = {comparison.p_value:.4f})"
