"""A benchmark as Markdown, LaTeX, CSV, JSON and a plot."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from csw_ner.benchmark.folder import Entry
from csw_ner.benchmark.results import Benchmark, SystemScores
from csw_ner.corpus.sentence import Sentence
from csw_ner.files.atomic import atomic_file, write_text
from csw_ner.files.hashing import hash_value
from csw_ner.reports.tables import markdown_table

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


def write_reports(benchmark: Benchmark, folder: Path) -> None:
    write_text(folder / "results.md", as_markdown(benchmark) + "\n", is_ours=True)
    write_text(folder / "results.tex", as_latex(benchmark), is_ours=True)
    write_text(folder / "results.csv", as_csv(benchmark), is_ours=True)
    write_text(folder / "results.json", json.dumps(benchmark.to_dict(), indent=1) + "\n", is_ours=True)
    _plot(benchmark, folder / "plot.png")


def write_predictions(
    runs: Mapping[str, Sequence[Entry]], parts: Sequence[Sequence[Sentence]], corpus: Sequence[Sentence], folder: Path
) -> None:
    """Write a label-only file for each system and seed, which lines up with `corpus`. It joins a seed's folds."""
    files: dict[str, dict[int, str]] = defaultdict(dict)
    for system, entries in runs.items():
        # A name that is not safe as a file's gets a hash, so that no two meet.
        safe = system if re.fullmatch(r"[a-z0-9][\w-]{0,60}", system) and system.islower() else ""
        stem = safe or f"{re.sub(r'[^A-Za-z0-9]+', '-', system).strip('-')[:60]}-{hash_value(system)[:6]}"
        for run in entries:
            files[f"{stem}-seed-{run['seed']}.txt"] |= dict(zip(map(id, parts[run["fold"] or 0]), run["tags"]))
    for name, tags in files.items():
        lines = (tags[id(sentence)].replace(" ", "\n") + "\n\n" for sentence in corpus)
        write_text(folder / "predictions" / name, "".join(lines), is_ours=True)


def as_markdown(benchmark: Benchmark) -> str:
    escaped = ([[cell.replace("|", "\\|") for cell in row] for row in table] for table in _tables(benchmark))
    return "\n\n".join([*(markdown_table(table[0], table[1:]) for table in escaped), benchmark.method])


def as_latex(benchmark: Benchmark) -> str:
    """Return two tables for the package booktabs."""

    def line(cells: list[str]) -> str:
        return " & ".join("".join(_LATEX.get(mark, mark) for mark in cell) for cell in cells) + r" \\"

    lines = [f"% {benchmark.method}"]
    for heading, *rows in _tables(benchmark):
        lines += ["", rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}", r"\toprule", line(heading), r"\midrule"]
        lines += [*map(line, rows), r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def as_csv(benchmark: Benchmark) -> str:
    """Return a row for each system overall, and one for each of its types."""

    def as_text(name: str) -> str:
        return f"'{name}" if re.match(r"\s*[=+\-@]", name) else name  # or a spreadsheet would run it as a formula

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["system", "type", "mean", "sd", "difference", "low", "high", "precision", "recall"])
    for name, system in benchmark.systems.items():
        compared = system.difference, *(system.interval or ("", ""))
        writer.writerow([as_text(name), "", system.mean, system.sd, *compared, system.precision, system.recall])
        for kind, own in system.types.items():
            writer.writerow(
                [as_text(name), as_text(kind), own["mean"], own["sd"], "", "", "", own["precision"], own["recall"]]
            )
    return out.getvalue()


def _tables(benchmark: Benchmark) -> list[list[list[str]]]:
    """Return the systems overall, and by type. Each table's first row is its heading."""
    systems = benchmark.systems
    overall = [
        [
            name,
            _with_sd(found.precision),
            _with_sd(found.recall),
            _with_sd(found.mean, found.sd),
            *_difference(found),
            *_costs(found),
        ]
        for name, found in systems.items()
    ]
    by_type = [
        [
            kind,
            *(_with_sd(own["mean"], own["sd"]) if (own := found.types.get(kind)) else "" for found in systems.values()),
        ]
        for kind in sorted({kind for found in systems.values() for kind in found.types})
    ]
    heading = ["System", "Precision", "Recall", "F1", "Difference", "95% interval", "Seconds an epoch", "Training MB"]
    return [[heading, *overall], [["F1 by type", *systems], *by_type]]


def _with_sd(mean: float, sd: float | None = None) -> str:
    return f"{100 * mean:.1f}" + ("" if sd is None else f" ± {100 * sd:.1f}")


def _difference(system: SystemScores) -> list[str]:
    if system.difference is None or system.interval is None:
        return ["", ""]
    return [f"{100 * system.difference:+.1f}", " to ".join(f"{100 * bound:+.1f}" for bound in system.interval)]


def _costs(system: SystemScores) -> list[str]:
    return ["", ""] if system.epoch_seconds is None else [f"{system.epoch_seconds:.2f}", f"{system.megabytes:,.0f}"]


def _plot(benchmark: Benchmark, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1.2 + 0.45 * len(benchmark.systems)), layout="constrained")
    axes = figure.add_subplot(xlabel="F1: each run, and the mean with its standard deviation")
    for place, system in enumerate(benchmark.systems.values()):
        axes.plot([100 * f1 for f1 in system.f1], [place + 0.18] * len(system.f1), ".", color="#9aa4af")
        axes.errorbar(100 * system.mean, place, xerr=100 * (system.sd or 0), fmt="o", color="#1f6feb", capsize=3)
    axes.set_yticks(range(len(benchmark.systems)), list(benchmark.systems), parse_math=False)
    axes.set_ylim(len(benchmark.systems) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.3)
    with atomic_file(path, is_ours=True) as draft:
        figure.savefig(draft, dpi=110, metadata={"Software": None})
