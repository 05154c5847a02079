"""What to try next. It depends only on the log, so a resumed search is the same."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, Literal

import numpy as np
from hyperopt import JOB_STATE_DONE, Domain, Trials, rand, tpe

from csw_ner.search.space import Space
from csw_ner.search.trial import Trial, by_score

Algorithm = Literal["tpe", "random"]

_MOST_DRAWS = 50
_DRAWS_BY_TPE = 3


def suggestions(
    space: Space, history: Sequence[Trial], number: int, algorithm: Algorithm, seed: int
) -> Iterator[dict[str, Any]]:
    """Yield Hyperopt's raw values for trial `number`, and then others in case that point has been tried."""
    domain = Domain(lambda _point: 0.0, space)
    trials, rng = as_hyperopt(as_tpe_should_see(history), domain.params), np.random.default_rng([seed, number])
    for draw in range(_MOST_DRAWS):
        method = tpe if algorithm == "tpe" and draw < _DRAWS_BY_TPE else rand
        (document,) = method.suggest([number], domain, trials, int(rng.integers(2**31)))
        yield {label: np.asarray(values[0]).item() for label, values in document["misc"]["vals"].items() if values}


def as_tpe_should_see(history: Sequence[Trial]) -> list[Trial]:
    """Return the trials with scores in the order that TPE should see, since it reads only their order.

    A small share of dev loss parts trials that all score 0. A pruned trial counts as no better than the median finished
    one, since its score is that of its best epoch, which a recipe that keeps the last or the average never reaches.
    """
    trained = [trial for trial in history if trial.same_as is None]
    middle = median([trial.dev_f1 or 0.0 for trial in by_score(trained)] or [math.inf])

    def score(trial: Trial) -> float | None:
        if trial.dev_f1 == 0:
            return 1e-6 * trial.tie_break
        return min(trial.dev_f1, middle) if trial.status == "pruned" and trial.dev_f1 is not None else trial.dev_f1

    return [replace(trial, dev_f1=score(trial)) for trial in trained]


def as_hyperopt(history: Sequence[Trial], labels: Iterable[str] = ()) -> Trials:
    trials, labels = Trials(), list(labels) or sorted({label for trial in history for label in trial.vals})
    for trial in history:
        vals = {label: [trial.vals[label]] if label in trial.vals else [] for label in labels}
        ids = {label: [trial.number] * len(values) for label, values in vals.items()}
        outcome = {"status": "fail"} if trial.dev_f1 is None else {"status": "ok", "loss": -trial.dev_f1}
        result = {**outcome, "params": trial.params, "pruned": trial.status == "pruned"}
        misc = {"tid": trial.number, "cmd": None, "idxs": ids, "vals": vals}
        (document,) = trials.new_trial_docs([trial.number], [None], [result], [misc])
        trials.insert_trial_doc({**document, "state": JOB_STATE_DONE})
    trials.refresh()
    return trials
