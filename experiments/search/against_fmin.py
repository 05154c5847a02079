"""F1 for one's time: `run_search` against a plain `fmin` over `csw_ner.train`, each for as long, on an idle machine."""

import os
import tempfile
import time

import numpy as np
from hyperopt import Trials, fmin, space_eval, tpe

import csw_ner
from csw_ner.benchmark import run_benchmark
from csw_ner.search import load_space, run_search
from experiments import common

options = common.parser(__doc__)
options.add_argument("--minutes", type=float, default=1.5)
options.add_argument("--tweets", type=int, default=3000)
args = common.start(options, small_networks=True)  # the set-up in which the plain loop is fastest
train, dev = common.eng_spa(args, "train", "dev")
train, cores = train[: args.tweets], os.cpu_count()
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": 5}).member_alone(2)
space = load_space("calcs2018")


def ours(seed: int) -> tuple[dict, int]:
    with tempfile.TemporaryDirectory() as scratch:
        limits = {"trials": 1000, "minutes": args.minutes}
        search = run_search(recipe, train, dev, space, out=f"{scratch}/s", jobs=cores, prune=True, seed=seed, **limits)
    return search.best.params, len(search.trials)


def plain(seed: int) -> tuple[dict, int]:
    def loss(params: dict) -> float:
        return -csw_ner.train(recipe, train, dev, overrides=params, seed=seed).record["dev_f1"]

    trials, rng = Trials(), np.random.default_rng(seed)
    best = fmin(loss, space, tpe.suggest, 1000, 60 * args.minutes, trials=trials, rstate=rng, show_progressbar=False)
    return space_eval(space, best), len(trials)


csw_ner.train(recipe, train, dev, overrides={"members.epochs": 1})  # so that neither pays to fill the feature cache
searches = {f"`run_search`, {cores} jobs, pruning": ours, "plain `fmin`": plain}
winners, effort = {}, {name: [] for name in searches}
for seed in range(3):
    for name, search in searches.items():
        started = time.perf_counter()
        params, trials = search(seed)
        effort[name].append([time.perf_counter() - started, trials])
        winners[f"{name} {seed}"] = csw_ner.load_recipe(recipe, params)

retrained = run_benchmark(winners, train, dev, first_seed=10, jobs=cores).systems
rows = []
for name in searches:
    f1 = [retrained[f"{name} {seed}"].mean for seed in range(3)]
    rows.append([name, *(f"{mean:.0f}" for mean in np.mean(effort[name], axis=0)), *f1, np.mean(f1)])
common.report(
    args.results / "search/against-fmin.md",
    common.table(["", "Seconds", "Trials", "Search 0", "Search 1", "Search 2", "Mean"], rows),
    f"The dev F1 of each search's winner, over three new seeds. A trial is 5 epochs of the 2018 paper's Model 3 on "
    f"{len(train):,} tweets. {common.hardware()}.",
)
