"""Tagging speed against peers, from raw text to entities. It needs Linux, and the extras `spacy` and `torch`.

Every system runs in worker processes that are pinned to the same cores. A pilot finds each one's best batch size, and
whether it prefers threads or processes. The systems then take turns, each round on tweets that none has seen.
Speed does not depend on how long a network has trained, so models that --runs lacks are trained briefly.
"""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import common
import timed_systems

import csw_ner
from csw_ner.scoring.tables import format_comparison, markdown_table, percent

WARM_UP_TWEETS = 40

_system: timed_systems.System


def _start_worker(make: Callable[[], timed_systems.System], threads: int, warm_up: Sequence[str]) -> None:
    global _system
    csw_ner.configure(threads=threads)
    _system = make()
    _system(warm_up, WARM_UP_TWEETS)


def _tag(texts: Sequence[str], batch_size: int | None) -> int:
    return _system(texts, batch_size)


@dataclass
class Setting:
    """One way to run a system. Each worker has a pool to itself, so that each is sure to get its share."""

    workers: list[ProcessPoolExecutor]
    batch_size: int | None

    def seconds(self, texts: Sequence[str]) -> float:
        started, count = time.perf_counter(), len(self.workers)
        for future in [pool.submit(_tag, texts[i::count], self.batch_size) for i, pool in enumerate(self.workers)]:
            future.result()
        return time.perf_counter() - started

    def __str__(self) -> str:
        processes = "1 process" if len(self.workers) == 1 else f"{len(self.workers)} processes"
        return f"{processes}, batches of {self.batch_size}" if self.batch_size else processes


def best_setting(make: Callable, batch_sizes: Sequence[int | None], cores: int, pilot: Sequence[str]) -> Setting:
    settings = []
    for processes in sorted({1, cores}):
        os.environ["OMP_NUM_THREADS"] = str(cores // processes)
        start = (make, cores // processes, pilot[:WARM_UP_TWEETS])
        workers = [
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, start) for _ in range(processes)
        ]
        Setting(workers, WARM_UP_TWEETS).seconds(pilot[:WARM_UP_TWEETS])
        settings += [Setting(workers, size) for size in batch_sizes]
    return min(settings, key=lambda setting: setting.seconds(pilot))


def race(systems: dict[str, tuple], tweets: Sequence[csw_ner.Sentence], each: int, cores: int, rounds: int) -> list:
    """The first of the systems is the peer. A row for each of the others."""
    os.sched_setaffinity(0, range(cores))
    pilot, *heats = (tweets[number * each : (number + 1) * each] for number in range(rounds + 1))
    settings = {name: best_setting(*system, cores, texts_of(pilot)) for name, system in systems.items()}
    speeds: dict[str, list[float]] = {name: [] for name in systems}
    for heat in heats:
        for name, setting in settings.items():
            speeds[name].append(sum(map(len, heat)) / setting.seconds(texts_of(heat)))
    peer, *others = systems
    rows = []
    for name in others:
        ratios = [ours / theirs for ours, theirs in zip(speeds[name], speeds[peer])]
        both = [f"{median(speeds[side]):,.0f} ({settings[side]})" for side in (name, peer)]
        rows.append(
            [f"{name} against {peer}", cores, *both, f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"]
        )
        print(*rows[-1], sep=" | ", flush=True)
    return rows


def texts_of(tweets: Sequence[csw_ner.Sentence]) -> list[str]:
    return [" ".join(tweet.tokens) for tweet in tweets]


def cost(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a new Python process that is given one tweet."""
    started = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", sys.executable, *map(str, arguments)]
    done = subprocess.run(command, input="Vamos a Madrid\n", capture_output=True, text=True, check=True)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1000


def start_up(model: Path, rounds: int) -> str:
    pairs = [(cost("-m", "csw_ner", "tag", model), cost("-c", "import tensorflow")) for _ in range(rounds)]
    (seconds, megabytes), (importing, _) = (map(median, zip(*side)) for side in zip(*pairs))
    share = median(ours[0] / theirs[0] for ours, theirs in pairs)
    return (
        f"`csw-ner tag` with `small` takes {seconds:.2f} s and {megabytes:.0f} MB from its start to its exit after one "
        f"tweet. That is {share:.2f} of the {importing:.1f} s that importing TensorFlow takes."
    )


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    args = common.start(options)
    train, dev, test = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev", "test"))
    runs, brief = args.runs, {"members.epochs": 1, "teacher.model": "", **args.overrides}
    for name in ("small", "fast", "calcs2018"):
        if not (runs / name).exists():
            csw_ner.train(name, train[:4000], overrides=brief, out=runs / name)
    if not (runs / "spacy").exists():
        timed_systems.train_spacy(runs / "spacy", train, steps=600)
    # Its accuracy matters for int8, so tuned_xlmr.py must have left it.
    xlmr = {name: runs / f"xlmr-{name}" for name in ("float32", "int8")}
    for name, folder in xlmr.items():
        csw_ner.export(runs / "xlmr", folder, int8=name == "int8", force=True)

    def ours(model: Path) -> tuple:
        return partial(timed_systems.ours, model), [None]

    plain = partial(timed_systems.in_plain_keras, csw_ner.load_recipe("calcs2018", brief), train[:500])
    in_spacy, in_torch = (
        partial(timed_systems.in_spacy, runs / "spacy"),
        partial(timed_systems.in_transformers, runs / "xlmr"),
    )
    races = [
        ({"spaCy": (in_spacy, [64, 256, 1000]), "`fast`": ours(runs / "fast")}, 4500),
        ({"plain Keras": (plain, [512, 2048]), "`calcs2018`": ours(runs / "calcs2018")}, 2000),
        ({"`transformers`": (in_torch, [8, 16, 32]), **{f"`xlmr` in {name}": ours(xlmr[name]) for name in xlmr}}, 300),
    ]
    starting = start_up(runs / "small", args.rounds)
    print(starting, flush=True)
    rows = [
        row
        for systems, each in races
        for cores in args.cores
        for row in race(systems, [*test, *train], each, cores, args.rounds)
    ]
    exact, rounded = (csw_ner.load(folder).predict(dev) for folder in xlmr.values())
    sizes = [sum(file.stat().st_size for file in folder.rglob("*")) / 1e6 for folder in xlmr.values()]
    common.report(
        args.results / "tagging-speed.md",
        markdown_table(["", "Cores", "Our tokens/s", "The peer's", "Times as fast"], rows),
        f"Medians of {args.rounds} alternating rounds, with the range of the ratio. {common.hardware()}.",
        starting,
        f"With int8, XLM-R base goes from {sizes[0]:,.0f} to {sizes[1]:,.0f} MB, and its dev F1 from "
        f"{percent(csw_ner.score(dev, exact).f1)} to {percent(csw_ner.score(dev, rounded).f1)}: "
        f"{format_comparison(csw_ner.compare(dev, rounded, exact))}. That model trained for "
        f"{csw_ner.load(runs / 'xlmr').recipe.members[0].epochs} epochs.",
    )


if __name__ == "__main__":
    main()
