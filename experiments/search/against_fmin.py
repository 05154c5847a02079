"""Time `run_search` against a plain `fmin` loop over `csw_ner.train`, with the same space and number of trials."""

import tempfile
import time

import common
import numpy as np
from hyperopt import Trials, fmin, tpe

import csw_ner
from csw_ner.scoring.tables import markdown_table, percent
from csw_ner.search import load_space, run_search

options = common.parser(__doc__)
options.add_argument("--trials", type=int, default=12)
options.add_argument("--epochs", type=int, default=6)
options.add_argument("--tweets", type=int, help="train on only this many")
options.add_argument("--jobs", type=int, default=2)
args = common.start(options)
train = csw_ner.read_corpus(args.data / "eng-spa/train.conll")[: args.tweets]
dev = csw_ner.read_corpus(args.data / "eng-spa/dev.conll")
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": args.epochs, **args.overrides}).member_alone(2)
space = load_space("calcs2018")


def ours() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        search = run_search(
            recipe, train, dev, space, trials=args.trials, out=f"{scratch}/s", jobs=args.jobs, prune=True
        )
    return search.best.dev_f1


def plain() -> float:
    def loss(params: dict) -> float:
        return -csw_ner.train(recipe, train, dev, overrides=params).record["dev_f1"]

    trials = Trials()
    fmin(loss, space, tpe.suggest, args.trials, trials=trials, rstate=np.random.default_rng(0), show_progressbar=False)
    return -min(trials.losses())


rows, rates = [], []
# Ours goes first, so it is the one that pays for filling the feature cache.
for name, run in ((f"run_search, {args.jobs} jobs, pruning", ours), ("plain fmin", plain)):
    started = time.perf_counter()
    best = run()
    rates.append(3600 * args.trials / (time.perf_counter() - started))
    rows.append([name, f"{rates[-1]:.1f}", percent(best)])
common.report(
    args.results / "search/speed.md",
    markdown_table(["", "Trials per hour", "Best dev F1"], rows),
    f"{rates[0] / rates[1]:.1f} times the trials per hour, over {args.trials} trials of {args.epochs} epochs on "
    f"{len(train):,} tweets. {common.hardware()}.",
)
