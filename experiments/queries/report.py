"""The tables and the plot of train.py."""

from collections.abc import Callable, Iterator
from pathlib import Path

from matplotlib.figure import Figure

import csw_ner
from experiments import common
from experiments.queries.data import TEST_SETS

Sets = dict[str, list[csw_ner.Sentence]]
Predicted = Callable[[str, int, str], list[csw_ner.Sentence]]

SYSTEMS = {"gazetteer-moe": "#1f6feb", "xlmr": "#57606a", "lookup": "#d1740f"}
TABLES = {
    "mono": "Table 2: Mono",
    "comix": "Table 3: CoMix",
    "noisycomix": "Table 4: NoisyCoMix",
    "mulcomix": "Table 5: MulCoMix",
}
# F1 of the baseline and of the full model in Fetahu et al. (2021), in the order of TEST_SETS.
_PUBLISHED = """41.7/61.6 40.7/74.4 36.7/72.8 41.7/65.5 38.7/71.5 38.2/64.9
39.2/67.6 36.7/71.9 37.6/69.5 37.6/75.8 35.2/75.5 43.9/72.1 39.2/69.2 41.5/57.8 41.0/58.8 36.6/60.1
28.3/63.3 28.5/63.4 21.8/49.3 22.8/50.6
47.5/75.3 39.1/65.8 46.6/58.4 41.4/60.6 41.3/58.9"""
PUBLISHED = {name: pair.split("/") for name, pair in zip(TEST_SETS, _PUBLISHED.split(), strict=True)}


def paper_tables(sets: Sets, predicted: Predicted) -> Iterator[str]:
    yield (
        "Unless `--sets` gave EMBER's own files, these are not the paper's test sets, so its F1 stands beside ours "
        "only for scale. Cells are precision / recall / F1, and F1's 95% bootstrap interval. "
        "An oracle's list holds every test name."
    )
    systems = {"xlmr": ("xlmr", 0), "gazetteer-moe, no test name": ("gazetteer-moe", 0)}
    systems |= {"gazetteer-moe, oracle": ("gazetteer-moe", 100), "look-up, oracle": ("lookup", 100)}
    for scenario, title in TABLES.items():
        rows = [
            [_row_name(name), *(_cell(sets[name], predicted(*run, name)) for run in systems.values()), *PUBLISHED[name]]
            for name in TEST_SETS
            if name in sets and TEST_SETS[name][0] == scenario
        ]
        if rows:
            yield f"## {title}"
            yield common.table(["Query, names", *systems, "Paper: baseline", "Paper: with gazetteer"], rows)


def coverage_tables(summary: dict, sets: Sets, predicted: Predicted) -> Iterator[str]:
    curves = summary["comix_f1"] | summary["ablations"]
    coverages = list(curves["xlmr"])
    rows = [[name, *(f"{100 * f1[c]:.1f}" if c in f1 else "" for c in coverages)] for name, f1 in curves.items()]
    yield common.table(["Mean CoMix F1, by test names listed", *(f"{c}%" for c in coverages)], rows)
    yield "Every column but 0% is an oracle, since its list holds test names. The last three rows are ablations."

    def pooled(system: str, coverage: int) -> list[csw_ner.Sentence]:
        return [query for name in sets if name.startswith("comix") for query in predicted(system, coverage, name)]

    gold = [query for name in sets if name.startswith("comix") for query in sets[name]]
    gaps = [
        [f"{other}, at {c}%", common.gap(gold, pooled("gazetteer-moe", c), pooled(other, c))]
        for other in list(curves)[1:]
        for c in (0, 50, 100)
        if str(c) in curves[other]
    ]
    yield common.table(["gazetteer-moe minus", f"F1 over all {len(gold):,} CoMix queries"], gaps)
    yield f"{summary['encoder']}, {summary['training_examples']:,} training examples, one seed."


def plot_coverage(curves: dict[str, dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="% of the test names in the list (an oracle above 0)", ylabel="mean CoMix F1")
    for system, colour in SYSTEMS.items():
        axes.plot(
            list(map(int, curves[system])), list(curves[system].values()), "o-", c=colour, label=system, clip_on=False
        )
    axes.set(ylim=(0, 1), xticks=list(map(int, curves["xlmr"])))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110, metadata={"Software": None})


def _row_name(name: str) -> str:
    scenario, language, names, noise = TEST_SETS[name]
    return f"{language}, {f'{language} and ' * (scenario == 'mulcomix')}{names}" + (f", {noise}-grams" if noise else "")


def _cell(gold: list[csw_ner.Sentence], predicted: list[csw_ner.Sentence]) -> str:
    scores, (low, high) = csw_ner.score(gold, predicted), csw_ner.f1_interval(gold, predicted)
    point = f"{100 * scores.precision:.0f} / {100 * scores.recall:.0f} / {100 * scores.f1:.1f}"
    return f"{point} ({100 * low:.0f}–{100 * high:.0f})"
