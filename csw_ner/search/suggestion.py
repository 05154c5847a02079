"""What to try next, and when to give a trial up. Both depend only on the log, so a resumed search is the same."""

from collections.abc import Sequence
from statistics import median
from typing import Any, Literal

import numpy as np
from hyperopt import JOB_STATE_DONE, Domain, Trials, rand, tpe

from csw_ner.search.folder import Trial
from csw_ner.search.space import Space

Algorithm = Literal["tpe", "random"]

_CURVES_BEFORE_PRUNING = 4


def suggest(space: Space, history: Sequence[Trial], number: int, algorithm: Algorithm, seed: int) -> dict[str, Any]:
    """Hyperopt's raw values for trial `number`, which has a seed of its own."""
    domain, trials = Domain(lambda _point: 0.0, space), Trials()
    for trial in sorted(history, key=lambda trial: trial.number):
        vals = {label: [trial.vals[label]] if label in trial.vals else [] for label in domain.params}
        ids = {label: [trial.number] * len(values) for label, values in vals.items()}
        result = {"status": "fail"} if trial.dev_f1 is None else {"status": "ok", "loss": -trial.dev_f1}
        misc = {"tid": trial.number, "cmd": domain.cmd, "idxs": ids, "vals": vals}
        (document,) = trials.new_trial_docs([trial.number], [None], [result], [misc])
        trials.insert_trial_doc({**document, "state": JOB_STATE_DONE})
    trials.refresh()
    own_seed = int(np.random.default_rng([seed, number]).integers(2**31))
    (document,) = {"tpe": tpe, "random": rand}[algorithm].suggest([number], domain, trials, own_seed)
    return {label: np.asarray(values[0]).item() for label, values in document["misc"]["vals"].items() if values}


def pruning_bars(history: Sequence[Trial]) -> list[float]:
    """For each epoch that enough trials have reached, the median of their best F1 by then."""
    bars: list[float] = []
    while True:
        epochs = len(bars) + 1
        reached = [max(trial.curve[:epochs]) for trial in history if len(trial.curve) >= epochs]
        if len(reached) < _CURVES_BEFORE_PRUNING:
            return bars
        bars.append(median(reached))
