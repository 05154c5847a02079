"""What to try next. It depends only on the log, so a resumed search is the same."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from hyperopt import JOB_STATE_DONE, Domain, Trials, rand, tpe

from csw_ner.search.space import Space
from csw_ner.search.trial import Trial

Algorithm = Literal["tpe", "random"]

_MOST_DRAWS = 50
_DRAWS_BY_TPE = 3


def suggestions(
    space: Space, history: Sequence[Trial], number: int, algorithm: Algorithm, seed: int
) -> Iterator[dict[str, Any]]:
    """Hyperopt's raw values for trial `number`, and then others in case that point has been tried."""
    domain = Domain(lambda _point: 0.0, space)
    # TPE reads only the order of the losses, so a small share of dev loss parts trials that all score 0.
    parted = [
        replace(t, dev_f1=t.dev_f1 + 1e-6 * t.tie_break) if t.dev_f1 == 0 else t for t in history if t.same_as is None
    ]
    trials, rng = as_hyperopt(parted, domain.params), np.random.default_rng([seed, number])
    for draw in range(_MOST_DRAWS):
        method = tpe if algorithm == "tpe" and draw < _DRAWS_BY_TPE else rand
        (document,) = method.suggest([number], domain, trials, int(rng.integers(2**31)))
        yield {label: np.asarray(values[0]).item() for label, values in document["misc"]["vals"].items() if values}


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
