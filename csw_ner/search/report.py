"""A search as one HTML file, and its plot as a PNG."""

import base64
import io
import math
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csw_ner.display.pages import TEMPLATES
from csw_ner.search.folder import Search, Trial
from csw_ner.storage.atomic import atomic_file, write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS: dict[str, dict[str, Any]] = {"ok": {"color": "#1f6feb"}, "pruned": {"color": "#9aa4af", "marker": "x"}}
_COLUMNS = 4


def write_report(search: Search, folder: Path) -> None:
    keys = sorted({key for trial in search.trials for key in trial.params})
    plot = _plot([trial for trial in search.trials if trial.dev_f1 is not None], keys)
    with atomic_file(folder / "plot.png") as draft:
        draft.write_bytes(plot)
    page = TEMPLATES.get_template("search.html").render(search=search, keys=keys, plot=base64.b64encode(plot).decode())
    write_text(folder / "report.html", page)


def _plot(trials: Sequence[Trial], keys: Sequence[str]) -> bytes:
    from matplotlib.figure import Figure

    rows = math.ceil(len(keys) / _COLUMNS)
    figure = Figure(figsize=(11, 3 + 2.2 * rows), layout="constrained")
    grid = figure.add_gridspec(rows + 1, _COLUMNS, height_ratios=[3, *[2.2] * rows])
    over_time = figure.add_subplot(grid[0, :], xlabel="minutes of training, summed over trials", ylabel="dev F1")
    minutes = list(accumulate(trial.seconds / 60 for trial in trials))
    _scatter(over_time, minutes, trials)
    finished = [(at, 100 * (trial.dev_f1 or 0)) for at, trial in zip(minutes, trials) if trial.status == "ok"]
    best = list(accumulate((f1 for _, f1 in finished), max))
    over_time.step(
        [*(at for at, _ in finished), minutes[-1]], [*best, best[-1]], where="post", c="k", label="best so far"
    )
    over_time.legend(loc="lower right", ncols=3)
    for index, key in enumerate(keys):
        axes = figure.add_subplot(grid[1 + index // _COLUMNS, index % _COLUMNS], xlabel=key, sharey=over_time)
        having = [trial for trial in trials if key in trial.params]
        values = [trial.params[key] for trial in having]
        if not all(type(value) in (int, float) for value in values):
            values = [str(value).replace("$", r"\$") for value in values]  # matplotlib reads $...$ as mathematics
            axes.margins(x=0.3)
        elif key.endswith("learning_rate"):
            axes.set_xscale("log")
        _scatter(axes, values, having)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100, metadata={"Software": None})
    return image.getvalue()


def _scatter(axes: "Axes", positions: Sequence[Any], trials: Sequence[Trial]) -> None:
    for status, style in _MARKERS.items():
        points = [(at, 100 * (trial.dev_f1 or 0)) for at, trial in zip(positions, trials) if trial.status == status]
        if points:
            axes.scatter([at for at, _ in points], [f1 for _, f1 in points], s=20, label=status, **style)
