"""`auto` against a plain `fmin` loop and Optuna's TPE with Hyperband, live, with the same space, cores and minutes.

Each chooses on one half of dev, and is scored on the other. A finished run is kept in --results, and the table and
the plot are made from all that are there. Each run has one core, which it needs to itself.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from itertools import product
from statistics import fmean

import numpy as np
import optuna
from hyperopt import Trials, fmin, hp, tpe
from hyperopt.pyll import rec_eval
from matplotlib.figure import Figure

import csw_ner
from csw_ner.corpus.alignment import read_predictions
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.search import load_space, run_search
from csw_ner.search.space import flatten_params
from experiments import common

SIDES = {"auto": "`auto`", "fmin": "plain `fmin`", "optuna": "Optuna's TPE with Hyperband"}
COLOURS = {"auto": "#1f6feb", "fmin": "#57606a", "optuna": "#d1740f"}

options = common.parser(__doc__)
options.set_defaults(threads=1)
options.add_argument("--minutes", type=float, default=20)
options.add_argument("--pairs", nargs="*", default=common.PAIRS)
options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
options.add_argument("--halves", nargs="+", type=int, default=[0, 1], help="which halves of dev choose")
options.add_argument("--side", choices=SIDES, help="do one run in this process")
args = common.start(options, small_networks=True)
log, started = args.results / "search/live.jsonl", time.monotonic()

Curve = list[tuple[float, csw_ner.Tagger]]
"""Each model that a user could have stopped with, and the seconds at which it was there."""


def by_auto(train: common.Sentences, dev: common.Sentences, seed: int) -> Curve:
    out, curve, done = args.runs / f"live/{args.pairs[0]}-{seed}-{args.halves[0]}", [], threading.Event()
    shutil.rmtree(out, ignore_errors=True)

    def watch() -> None:
        """Link each model's files elsewhere, since the search replaces them."""
        last, is_last_look = None, False
        while not is_last_look:
            is_last_look = done.wait(0.5)
            with contextlib.suppress(OSError):
                if (now := (out / "search/selection.json").stat().st_mtime_ns) != last:
                    copy, last = out / str(now), now
                    shutil.copytree(out / "search/model", copy, copy_function=os.link)
                    curve.append((time.monotonic() - started, copy))

    (watcher := threading.Thread(target=watch)).start()
    minutes = args.minutes - (time.monotonic() - started) / 60
    run_search("auto", train, dev, minutes=minutes, out=out / "search", seed=seed, jobs=1, threads=1)
    done.set()
    watcher.join()
    return [(seconds, csw_ner.load(copy)) for seconds, copy in curve]


class OutOfTime(Exception):
    pass


class Peer:
    """It keeps its best model as it goes, so it pays nothing for training the winner again."""

    def __init__(self, train: common.Sentences, dev: common.Sentences, seed: int) -> None:
        self.train, self.dev, self.seed, self.curve, self.best = train, dev, seed, Curve(), -1.0
        # An expert would leave out the transformers if one of them could not end in the time.
        self.branches = load_space("auto")["kind"].inputs()[1:][: 4 if args.minutes > 30 else 2]

    def f1(self, params: dict, on_epoch: Callable = lambda _epoch: None) -> float:
        def watch(epoch: object) -> None:
            if time.monotonic() - started > 60 * args.minutes:
                raise OutOfTime
            on_epoch(epoch)

        keys = flatten_params(params)
        tagger = csw_ner.train("crf", self.train, self.dev, overrides=keys, seed=self.seed, on_epoch=watch)
        if (f1 := tagger.record["dev_f1"]) > self.best:
            self.best = f1
            self.curve.append((time.monotonic() - started, tagger))
        return f1

    def by_fmin(self) -> None:
        rng, space = np.random.default_rng(self.seed), hp.choice("kind", self.branches)
        fmin(lambda params: -self.f1(params), space, tpe.suggest, 10**6, trials=Trials(), rstate=rng, verbose=False)

    def by_optuna(self) -> None:
        def objective(trial: optuna.Trial) -> float:
            def report(epoch: object) -> None:
                if kind:  # a CRF has no epochs
                    trial.report(epoch.dev_f1, epoch.number)
                    if trial.should_prune():
                        raise optuna.TrialPruned

            kind = trial.suggest_categorical("kind", range(len(self.branches)))
            params = {key: suggest(trial, f"{kind}/{key}", node) for key, node in self.branches[kind].named_args}
            return self.f1(params, report)

        sampler, pruner = optuna.samplers.TPESampler(seed=self.seed), optuna.pruners.HyperbandPruner(2, 16)
        optuna.create_study(sampler=sampler, pruner=pruner, direction="maximize", study_name="peer").optimize(objective)


def suggest(trial: optuna.Trial, name: str, node: object) -> object:
    """Draw from a hyperopt expression, in Optuna."""
    if node.name == "literal":
        return node.obj
    if node.name == "switch":
        return trial.suggest_categorical(name, [option.obj for option in node.inputs()[1:]])
    distribution = node.inputs()[0].arg["obj"]
    ends, is_log = [rec_eval(distribution.arg[end]) for end in ("low", "high")], distribution.name == "loguniform"
    return trial.suggest_float(name, *(np.exp(ends) if is_log else ends), log=is_log)


def one_run(side: str, pair: str, seed: int, half: int) -> None:
    # Without the language ids, which a peer would learn anew in every trial.
    train, dev = (
        [csw_ner.Sentence(s.tokens, s.tags) for s in csw_ner.read_corpus(args.data / f"pairs/{pair}/{part}.conll")]
        for part in ("train", "dev")
    )
    if side == "auto":
        curve = by_auto(train, dev[half::2], seed)
        seconds = curve[-1][0]
    else:
        curve, seconds = (peer := Peer(train, dev[half::2], seed)).curve, 60 * args.minutes
        with contextlib.suppress(OutOfTime):
            getattr(peer, f"by_{side}")()
    scores = [[round(at), round(tagger.evaluate(dev[1 - half :: 2]).f1, 4)] for at, tagger in curve]
    run = {"side": side, "pair": pair, "seed": seed, "half": half, "minutes": args.minutes}
    with log.open("a") as file:
        file.write(json.dumps({**run, "seconds": round(seconds), "curve": scores}) + "\n")


if args.side:
    one_run(args.side, args.pairs[0], args.seeds[0], args.halves[0])
    raise SystemExit


def logged() -> list[dict]:
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


log.parent.mkdir(parents=True, exist_ok=True)
for seed, half, pair, side in product(args.seeds, args.halves, args.pairs, SIDES):
    if not any((r["side"], r["pair"], r["seed"], r["half"]) == (side, pair, seed, half) for r in logged()):
        one = ["--side", side, "--pairs", pair, "--seeds", str(seed), "--halves", str(half)]
        subprocess.run([sys.executable, "-m", __spec__.name, *sys.argv[1:], *one], check=True)

runs = logged()
minutes = runs[0]["minutes"]
times = np.arange(0, 66 * minutes)


def f1_at(run: dict) -> np.ndarray:
    at, f1 = zip(*run["curve"])
    return np.array([0, *f1])[np.searchsorted(at, times, side="right")]


def light(pair: str) -> float:
    """Return the mean F1 of `light`'s committed runs on the same halves."""
    gold = csw_ner.read_corpus(args.data / f"pairs/{pair}/dev.conll")
    found = [read_predictions(file, gold, ReadOptions()) for file in args.results.glob(f"pairs/{pair}/dev/light-*.txt")]
    halves = [1 - run["half"] for run in runs if (run["side"], run["pair"]) == ("auto", pair)]
    return fmean(csw_ner.score(gold[half::2], own[half::2]).f1 for own in found for half in halves)


curves = {
    side: [np.mean([f1_at(r) for r in runs if (r["side"], r["pair"]) == (side, pair)], axis=0) for pair in common.PAIRS]
    for side in SIDES
}
means = {side: np.mean(own, axis=0) for side, own in curves.items()}
rows = [[name, *(curve[-1] for curve in curves[side]), means[side][-1]] for side, name in SIDES.items()]
lights = list(map(light, common.PAIRS))
behind = times[means["auto"] < means["fmin"][-1]]
common.report(
    args.results / "search/live.md",
    common.table(["Held-out F1", *common.PAIRS, "Mean"], [*rows, ["`light`, with no search", *lights, fmean(lights)]]),
    f"From {behind.max() + 1:.0f} seconds on, `auto` stays at or above the loop's final mean."
    if behind.max() < times.max()
    else "`auto` ends below the loop.",
    f"Each search has {minutes:g} minutes on one of {common.hardware()}. Searches in each cell: "
    f"{len(runs) // len(SIDES) // len(common.PAIRS)}. Half of a dev set has 110 to 210 entities, so one search's F1 "
    f"moves by 3 or 4 points by chance. `auto` took at most {max(r['seconds'] for r in runs if r['side'] == 'auto')} "
    "seconds. The peers keep their best model as they go, and draw no transformer where none could end in time.",
)
figure = Figure(figsize=(6.4, 4), layout="constrained")
axes = figure.add_subplot(xlabel="minutes", ylabel="held-out F1, mean of three corpora")
for side, name in SIDES.items():
    axes.step(times / 60, 100 * means[side], where="post", c=COLOURS[side], label=name.replace("`", ""))
axes.set(xlim=(0, minutes), ylim=(100 * min(mean[-1] for mean in means.values()) - 8, 100 * means["auto"].max() + 2))
axes.spines[["top", "right"]].set_visible(False)
axes.legend(loc="lower right")
figure.savefig(args.results / "search/live.png", dpi=110, metadata={"Software": None})
