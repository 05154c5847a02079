"""Replay three searchers over the learning curves that curves.py recorded, on many seeds. It trains nothing.

A suggestion takes the nearest recorded point that the search has not used. A searcher chooses its epochs and its
winner on one half of dev, and the winner is reported on the other. The halves swap with each seed.
"""

import heapq
import json
from collections.abc import Callable, Generator
from dataclasses import replace
from itertools import count

import numpy as np
import optuna
from hyperopt import Trials, fmin, tpe
from matplotlib.figure import Figure

import csw_ner
from csw_ner.search import load_space
from csw_ner.search.settings import Settings
from csw_ner.search.trial import is_below_minimum
from experiments import common

LOOP_TRIALS, MOMENTS = 40, 60
COLUMNS = ("time to the loop's F1", "F1 at a third of the time", "F1 at the end")

options = common.parser(__doc__)
options.add_argument("--seeds", type=int, default=100)
args = common.start(options)
folder = args.results / "search"
runs = sorted(map(json.loads, (folder / "curves.jsonl").read_text().splitlines()), key=lambda run: run["point"])
costs = json.loads((folder / "costs.json").read_bytes())
f1, losses, seconds = (np.array([run[name] for run in runs]) for name in ("f1", "loss", "seconds"))
space, epochs = load_space("small"), seconds.shape[1]
optuna.logging.set_verbosity(optuna.logging.ERROR)

Finished = list[tuple[float, int]]
"""When each trial that ran to its end did so, and its point."""
Worker = Generator[float, None, None]
"""It yields the seconds of each epoch that it trains."""


def place_of(params: dict) -> np.ndarray:
    """Each key on a scale from 0 to 1."""
    own = {key.removeprefix("members."): value for key, value in params.items()}
    scaled = [(own["word_dim"] - 16) / 80, np.log2(own["filters"] / 32) / 2, own["embedding_dropout"] / 0.5]
    scaled += [
        own["output_dropout"] / 0.6,
        own["dense_activation"] == "tanh",
        np.log(own["learning_rate"] / 0.001) / np.log(20),
    ]
    return np.array(scaled, float)


places = np.array([place_of(run["params"]) for run in runs])
# The points were recorded on more than one machine, so each epoch's time is fitted to the network's sizes.
sizes = np.array([[1, run["params"]["members.word_dim"], run["params"]["members.filters"]] for run in runs])
seconds = sizes @ np.linalg.lstsq(sizes, seconds)[0]


def take_nearest(params: dict, unused: set[int]) -> int:
    point = next(int(n) for n in np.square(places - place_of(params)).sum(axis=1).argsort() if n in unused)
    unused.remove(point)
    return point


def plain_loop(seed: int, half: int) -> Finished:
    unused, points = set(range(1, len(runs))), []

    def loss(params: dict) -> float:
        points.append(take_nearest(params, unused))
        return -f1[points[-1], :, half].max()

    fmin(
        loss,
        space,
        tpe.suggest,
        LOOP_TRIALS,
        trials=Trials(),
        rstate=np.random.default_rng(seed),
        show_progressbar=False,
    )
    return list(zip(np.cumsum(seconds[points].sum(axis=1)) / costs["speed_of_the_loop"], points))


def side_by_side(worker: Callable[[Callable[[int], None]], Worker], limit: float) -> Finished:
    """A worker on each core. Each is given a function to call with the point of a trial that it has finished."""
    finished, now = [], 0.0
    queue = [(0.0, core, worker(lambda point: finished.append((now, point)))) for core in range(costs["cores"])]
    while queue and queue[0][0] <= limit:
        now, core, own = heapq.heappop(queue)
        if (taken := next(own, None)) is not None:
            heapq.heappush(queue, (now + taken, core, own))
    return finished


def ours(seed: int, half: int, limit: float) -> Finished:
    plan = Settings(csw_ner.load_recipe("small", {"seed": seed}), space, {}, prune=True)
    unused, history, running, numbers = set(range(len(runs))), [], {}, count()

    def worker(finish: Callable[[int], None]) -> Worker:
        while unused:
            trial, minimums = plan.next_trial(next(numbers), history, running.values())
            running[trial.number], point = trial, take_nearest(trial.params, unused)
            curve, dev_losses = [], []
            while len(curve) < epochs and not (curve and is_below_minimum(curve, dev_losses, minimums)):
                yield seconds[point, len(curve)]
                dev_losses.append(None if f1[point, len(curve), half] else losses[point, len(curve), half])
                curve.append(f1[point, len(curve), half])
            status = "ok" if len(curve) == epochs else "pruned"
            history.append(
                replace(running.pop(trial.number), status=status, dev_f1=max(curve), curve=curve, dev_losses=dev_losses)
            )
            if status == "ok":
                finish(point)

    return side_by_side(worker, limit)


def with_optuna(seed: int, half: int, limit: float) -> Finished:
    """It too starts from the recipe's own values, and has two epochs of grace."""
    sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
    pruner = optuna.pruners.HyperbandPruner(min_resource=2, max_resource=epochs, reduction_factor=3)
    study = optuna.create_study(study_name=str(seed), direction="maximize", sampler=sampler, pruner=pruner)
    study.enqueue_trial({key.removeprefix("members."): value for key, value in runs[0]["params"].items()})
    unused = set(range(len(runs)))

    def worker(finish: Callable[[int], None]) -> Worker:
        while unused:
            trial = study.ask()
            trial.suggest_int("word_dim", 16, 96, step=16)
            trial.suggest_categorical("filters", [32, 64, 128])
            trial.suggest_float("embedding_dropout", 0, 0.5)
            trial.suggest_float("output_dropout", 0, 0.6)
            trial.suggest_categorical("dense_activation", ["relu", "tanh"])
            trial.suggest_float("learning_rate", 0.001, 0.02, log=True)
            point = take_nearest(trial.params, unused)
            for epoch in range(1, epochs + 1):
                yield seconds[point, epoch - 1]
                trial.report(f1[point, :epoch, half].max(), epoch)
                if epoch < epochs and trial.should_prune():
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    break
            else:
                study.tell(trial, f1[point, :, half].max())
                finish(point)

    return side_by_side(worker, limit)


def best_so_far(finished: Finished, half: int, moments: np.ndarray) -> np.ndarray:
    """`(moments, 2)`: the leader's F1 on the half that chose it, and on the other."""
    found = np.full((len(moments), 2), np.nan)
    for ended, point in finished:
        scores = f1[point, f1[point, :, half].argmax(), [half, 1 - half]]
        found[(moments >= ended) & ~(found[:, 0] >= scores[0])] = scores
    return found


loops = [plain_loop(seed, seed % 2) for seed in range(args.seeds)]
limit = float(np.mean([loop[-1][0] for loop in loops]))
moments = np.linspace(0, limit, MOMENTS + 1)[1:]
searches = {
    "plain `fmin`": loops,
    "Optuna": [with_optuna(seed, seed % 2, limit) for seed in range(args.seeds)],
    "`run_search`": [ours(seed, seed % 2, limit) for seed in range(args.seeds)],
}
curves = {
    name: np.array([best_so_far(own, seed % 2, moments) for seed, own in enumerate(found)])
    for name, found in searches.items()
}
goals = np.mean([best_so_far(loop, seed % 2, np.array([np.inf]))[0] for seed, loop in enumerate(loops)], axis=0)


def share_of_the_time(means: np.ndarray, goal: float) -> str:
    reached = np.flatnonzero(means >= goal)
    return f"{moments[reached[0]] / limit:.2f}" if len(reached) else "over 1"


rows = []
for name, own in curves.items():
    means = own.mean(axis=0)
    times = ["1"] * 2 if "fmin" in name else [share_of_the_time(means[:, side], goals[side]) for side in (0, 1)]
    rows.append([name, *(cell for side in (0, 1) for cell in (times[side], *means[[MOMENTS // 3 - 1, -1], side]))])
start = np.mean([best_so_far([(0, 0)], half, moments)[0] for half in (0, 1)], axis=0)
common.report(
    folder / "replay.md",
    common.table(
        ["", *(f"{half}: {column}" for half in ("Choosing half", "Other half") for column in COLUMNS)],
        [*rows, ["the recipe's own values", *(cell for f1 in start for cell in ("", f1, f1))]],
    ),
    f"Means over {args.seeds} seeds, replayed over {len(runs)} recorded points of `small` on 5,000 tweets, each "
    f"trained once. Time is a share of the {limit / 60:.0f} minutes that the loop needs for {LOOP_TRIALS} trials on "
    f"{costs['cores']} cores. The others run a trial on each core. Optuna has TPE and Hyperband. No winner is "
    "confirmed on new seeds. The rungs of `run_search` were chosen on these curves. A pruning search "
    "uses up the recorded points before the time ends.",
)

figure = Figure(figsize=(9, 3.8), layout="constrained")
for side, (axes, title) in enumerate(zip(figure.subplots(1, 2), ("the half of dev that chooses", "the other half"))):
    for name, own in curves.items():
        axes.plot(moments / 60, 100 * own[:, :, side].mean(axis=0), label=name.replace("`", ""))
        axes.fill_between(moments / 60, *100 * np.quantile(own[:, :, side], [0.25, 0.75], axis=0), alpha=0.18)
    axes.axhline(100 * start[side], color="grey", linestyle=":", label="the recipe's own values")
    axes.set(xlabel="minutes", ylabel=f"best trial's F1 on {title}")
    axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, title="mean, and middle half of the seeds")
figure.savefig(folder / "replay.png", dpi=110, metadata={"Software": None})
