"""A search as one HTML file, which is kept up to date while it runs."""

import base64
import math
import time
from pathlib import Path

from csw_ner.display.pages import TEMPLATES
from csw_ner.files.atomic import atomic_file, write_text
from csw_ner.search.plots import pareto_front, plot_search
from csw_ner.search.results import METRIC_NAMES, Search

_SECONDS_BETWEEN_PLOTS = 60


class Report:
    """The page is written after every trial. Its plots take a second to draw, so they are drawn less often."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._plot, self._drawn_at = folder, b"", -math.inf

    def write(self, search: Search, is_final: bool = True) -> None:
        metric, importance = METRIC_NAMES.get(search.metric, search.metric), search.importance()
        if is_final or time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_PLOTS:
            self._plot, self._drawn_at = plot_search(search, metric, importance), time.monotonic()
            with atomic_file(self._folder / "plot.png") as draft:
                draft.write_bytes(self._plot)
        page = TEMPLATES.get_template("search.html").render(
            search=search,
            metric=metric,
            importance=importance,
            front=pareto_front(search.trials),
            keys=sorted(importance),
            plot=base64.b64encode(self._plot).decode(),
        )
        write_text(self._folder / "report.html", page)
