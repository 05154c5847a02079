"""A search as one HTML file with plots, which is kept up to date while it runs."""

import base64
import io
import math
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from operator import ge
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csw_ner.files.atomic import atomic_file, write_text
from csw_ner.reports.pages import TEMPLATES
from csw_ner.search.results import METRIC_NAMES, Search
from csw_ner.search.trial import Trial, by_score

_SECONDS_BETWEEN_PLOTS = 60


class Report:
    """The page is written after every trial. Its plots take a second to draw, so they are drawn less often."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._plot, self._drawn_at = folder, b"", -math.inf

    def write(self, search: Search, is_final: bool = True) -> None:
        metric = METRIC_NAMES.get(search.metric, search.metric)
        shares = search.importance() if search.has_winner else {}
        importance = {key: share for key, share in shares.items() if share}
        if is_final or time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_PLOTS:
            self._plot, self._drawn_at = plot_search(search, metric, importance), time.monotonic()
            with atomic_file(self._folder / "plot.png", is_ours=True) as draft:
                draft.write_bytes(self._plot)
        page = TEMPLATES.get_template("search.html").render(
            search=search,
            metric=metric,
            importance=importance,
            front=pareto_front(search.trials),
            keys=sorted({key for trial in search.trials for key in trial.params}),
            plot=base64.b64encode(self._plot).decode(),
        )
        write_text(self._folder / "report.html", page, is_ours=True)


if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLUE, _GREY, _ORANGE = "#1f6feb", "#9aa4af", "#d4570d"
_MARKERS: dict[str, dict[str, Any]] = {"ok": {"color": _BLUE}, "pruned": {"color": _GREY, "marker": "x"}}
_COLUMNS = 4


def pareto_front(trials: Iterable[Trial]) -> list[Trial]:
    """Return the finished trials that no other matches in score, tagging speed and size at once."""
    merits = [
        (t, (t.dev_f1 or 0, t.tokens_per_second, -t.weights))
        for t in by_score(trials)
        if t.dev_f1 and t.weights and t.tokens_per_second
    ]
    return [trial for trial, own in merits if not any(other != own and all(map(ge, other, own)) for _, other in merits)]


def plot_search(search: Search, metric: str, importance: dict[str, float]) -> bytes:
    """Draw the search's plots as one PNG."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    trials = [trial for trial in search.trials if trial.dev_f1 is not None and trial.same_as is None]
    rows = math.ceil(len(importance) / _COLUMNS)
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(11, 5.8 + 2.2 * rows), layout="constrained")
        grid = figure.add_gridspec(rows + 2, _COLUMNS, height_ratios=[3, 2.8, *[2.2] * rows])
        half, label = _COLUMNS // 2, f"dev {metric}"
        _over_time(figure.add_subplot(grid[0, :half], xlabel="minutes, summed over trials", ylabel=label), trials)
        _curves(figure.add_subplot(grid[0, half:], xlabel="epoch", ylabel=label), search)
        speed = figure.add_subplot(grid[1, :half], xlabel="tokens tagged in a processor second", ylabel=label)
        _against_cost(speed, trials, lambda trial: trial.tokens_per_second or 0)
        if search.selection and search.selection.steps[1:]:
            _, scores, speeds = zip(*search.selection.steps)
            speed.plot(
                speeds, [100 * score for score in scores], "s-", c="k", ms=4, label="as trials join the ensemble"
            )
            _legend_above(speed)
        size = figure.add_subplot(grid[1, half:], xlabel="thousands of weights", ylabel=label)
        _against_cost(size, trials, lambda trial: (trial.weights or 0) / 1000)
        for index, (key, share) in enumerate(importance.items()):
            name = f"{key.removeprefix('members.')}: {share:.0%}"
            _against_key(figure.add_subplot(grid[2 + index // _COLUMNS, index % _COLUMNS], xlabel=name), trials, key)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=100, metadata={"Software": None})
    return image.getvalue()


def _over_time(axes: "Axes", trials: Sequence[Trial]) -> None:
    minutes = list(accumulate(trial.seconds / 60 for trial in trials))
    _scatter(axes, minutes, trials)
    finished = [(at, 100 * (trial.dev_f1 or 0)) for at, trial in zip(minutes, trials) if trial.status == "ok"]
    best = list(accumulate((score for _, score in finished), max))
    axes.step([*(at for at, _ in finished), minutes[-1]], [*best, best[-1]], where="post", c="k", label="best so far")
    _legend_above(axes)


def _curves(axes: "Axes", search: Search) -> None:
    named = {"winner": (search.best if search.has_winner else None, "k"), "starting recipe": (search.start, _ORANGE)}
    lines = [(trial, _MARKERS.get(trial.status, {}).get("color"), 0.7, None) for trial in search.trials]
    for trial, colour, width, label in [*lines, *((t, c, 2, name) for name, (t, c) in named.items() if t)]:
        axes.plot(range(1, len(trial.curve) + 1), [100 * s for s in trial.curve], c=colour, lw=width, label=label)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    _legend_above(axes)


def _against_cost(axes: "Axes", trials: Sequence[Trial], cost: Callable[[Trial], float]) -> None:
    measured, front = [trial for trial in trials if cost(trial)], pareto_front(trials)
    _scatter(axes, list(map(cost, measured)), measured)
    for trial in front:
        place = cost(trial), 100 * (trial.dev_f1 or 0)
        axes.plot(*place, "o", ms=9, mfc="none", mec=_ORANGE)
        axes.annotate(str(trial.number), place, (6, 4), textcoords="offset points", fontsize=8)


def _against_key(axes: "Axes", trials: Sequence[Trial], key: str) -> None:
    having = [trial for trial in trials if key in trial.params]
    values = [trial.params[key] for trial in having]
    if not all(type(value) in (int, float) for value in values):
        values = list(map(str, values))
        axes.margins(x=0.3)
    elif key.endswith("learning_rate") and values and min(values) > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    _scatter(axes, values, having)


def _scatter(axes: "Axes", positions: Sequence[Any], trials: Sequence[Trial]) -> None:
    for status, style in _MARKERS.items():
        points = [(at, 100 * (trial.dev_f1 or 0)) for at, trial in zip(positions, trials) if trial.status == status]
        if points:
            axes.scatter([at for at, _ in points], [score for _, score in points], s=20, label=status, **style)


def _legend_above(axes: "Axes") -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
