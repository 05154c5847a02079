"""`run_search` against a plain `fmin` loop, live and for equal time, on a task that it was not tuned on.

The task is fine-tuning `spanglish` on WNUT-17. Both choose on one half of dev, and each winner is trained again on
new seeds and scored on the other half. Run it on an idle machine.
"""

import os
import tempfile
import time

import numpy as np
from hyperopt import Trials, fmin, space_eval, tpe

import csw_ner
from csw_ner.search import load_space, run_search
from experiments import common

options = common.parser(__doc__)
options.add_argument("--minutes", type=float, default=1.5)
options.add_argument("--sentences", type=int, default=500)
args = common.start(options, small_networks=True)  # the set-up in which the plain loop is fastest
rename = {"person": "PER", "location": "LOC", "corporation": "ORG", "product": "PROD", "creative-work": "TITLE"}
train, dev = (
    csw_ner.read_corpus(args.data / f"wnut17/{name}.conll", rename=rename) for name in ("wnut17train", "emerging.dev")
)
train, choosing, other = train[: args.sentences], dev[::2], dev[1::2]
space = load_space("fine-tuning")


def ours(seed: int) -> tuple[dict, int]:
    with tempfile.TemporaryDirectory() as out:
        limits = {"trials": 1000, "minutes": args.minutes, "jobs": os.cpu_count()}
        search = run_search("spanglish", train, choosing, space, out=out, seed=seed, **limits)
    return search.best.params, len(search.trials)


def plain(seed: int) -> tuple[dict, int]:
    def loss(params: dict) -> float:
        return -csw_ner.train("spanglish", train, choosing, overrides=params, seed=seed).record["dev_f1"]

    trials, rng = Trials(), np.random.default_rng(seed)
    best = fmin(loss, space, tpe.suggest, 1000, 60 * args.minutes, trials=trials, rstate=rng, show_progressbar=False)
    return space_eval(space, best), len(trials)


def on_new_seeds(params: dict) -> float:
    trained = (csw_ner.train("spanglish", train, choosing, overrides=params, seed=seed) for seed in (10, 11))
    return float(np.mean([tagger.evaluate(other).f1 for tagger in trained]))


start = on_new_seeds({})  # which also spares the loop TensorFlow's import
rows = []
for name, search in {"`run_search`": ours, "plain `fmin`": plain}.items():
    effort, f1 = [], []
    for seed in range(3):
        started = time.perf_counter()
        params, trials = search(seed)
        effort.append([time.perf_counter() - started, trials])
        f1.append(on_new_seeds(params))
    rows.append([name, *(f"{mean:.0f}" for mean in np.mean(effort, axis=0)), *f1, np.mean(f1)])
common.report(
    args.results / "search/live.md",
    common.table(
        ["", "Seconds", "Trials", "Search 0", "Search 1", "Search 2", "Mean"],
        [*rows, ["the defaults", *[""] * 5, start]],
    ),
    f"Fine-tuning `spanglish` on {len(train)} sentences of WNUT-17. Each F1 is that of a search's winner, on two "
    f"new seeds and the half of dev that did not choose it. {common.hardware()}.",
)
