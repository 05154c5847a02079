"""Tagging speed against peers, from raw text to entities. It needs Linux, and the extras `spacy` and `torch`.

Every system runs in worker processes that are pinned to the same cores. A pilot finds each one's best batch size, and
whether it prefers threads or processes. The systems then take turns, each round on tweets that none has seen.
Speed does not depend on how long a network has trained, so each is trained briefly.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import csw_ner
from experiments import common
from experiments.speed import systems as timed_systems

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
    quickest = min(settings, key=lambda setting: setting.seconds(pilot))
    for pool in {pool for setting in settings for pool in setting.workers} - set(quickest.workers):
        pool.shutdown()
    return quickest


def take_turns(
    systems: dict[str, tuple], tweets: Sequence[csw_ner.Sentence], each: dict[str, int], cores: int, rounds: int
) -> tuple[dict[str, Setting], dict[str, list[float]]]:
    """Each system's best setting, and its tokens a second in each round of `each` tweets."""
    os.sched_setaffinity(0, range(cores))
    settings = {name: best_setting(*system, cores, texts_of(tweets[: each[name]])) for name, system in systems.items()}
    speeds: dict[str, list[float]] = {name: [] for name in systems}
    for number in range(1, rounds + 1):
        for name, setting in settings.items():
            heat = tweets[number * each[name] : (number + 1) * each[name]]
            speeds[name].append(sum(map(len, heat)) / setting.seconds(texts_of(heat)))
    return settings, speeds


def race(systems: dict[str, tuple], tweets: Sequence[csw_ner.Sentence], each: int, cores: int, rounds: int) -> list:
    """The first of the systems is the peer. A row for each of the others."""
    settings, speeds = take_turns(systems, tweets, dict.fromkeys(systems, each), cores, rounds)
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


def start_up(model: Path, rounds: int) -> str:
    cost = partial(common.process_cost, stdin="Vamos a Madrid\n")
    pairs = [(cost("-m", "csw_ner", "tag", model), cost("-c", "import tensorflow")) for _ in range(rounds)]
    (seconds, megabytes), (importing, _) = (map(median, zip(*side)) for side in zip(*pairs))
    share = median(ours[0] / theirs[0] for ours, theirs in pairs)
    return (
        f"`csw-ner tag` with `small` takes {seconds:.2f} s and {megabytes:.0f} MB from its start to its exit after one "
        f"tweet. That is {share:.2f} of the {importing:.1f} s that importing TensorFlow takes."
    )


def ours(model: Path) -> tuple:
    return partial(timed_systems.ours, model), [None]


def table(races: list[tuple[dict, int]], tweets: Sequence[csw_ner.Sentence], args: argparse.Namespace) -> str:
    rows = [
        row
        for systems, each in races
        for cores in args.cores
        for row in race(systems, tweets, each, cores, args.rounds)
    ]
    return (
        common.table(["", "Cores", "Our tokens/s", "The peer's", "Times as fast"], rows)
        + f"\n\nMedians of {args.rounds} alternating rounds, with the range of the ratio. {common.hardware()}."
    )


def small_models(args: argparse.Namespace, train: common.Sentences, test: common.Sentences) -> None:
    # Not at the top, where every worker would import spaCy.
    from experiments.eng_spa.plain_spacy import train_spacy

    runs, brief = (
        args.runs / "speed",
        {"members.epochs": 1, "members.min_steps": 0, "teacher.model": "", "scout.recipe": ""},
    )
    for name in ("small", "fast", "calcs2018"):
        csw_ner.train(name, train[:2000], overrides=brief, out=runs / name, force=True)
    train_spacy(runs / "spacy", train[200:4000], train[:200], steps=200)
    plain = partial(timed_systems.in_plain_keras, csw_ner.load_recipe("calcs2018", brief), train[:500])
    in_spacy = partial(timed_systems.in_spacy, runs / "spacy")
    races = [
        ({"spaCy": (in_spacy, [64, 256, 1000]), "`fast`": ours(runs / "fast")}, 4500),
        ({"plain Keras": (plain, [512, 2048]), "`calcs2018`": ours(runs / "calcs2018")}, 2000),
    ]
    starting = start_up(runs / "small", args.rounds)
    common.report(args.results / "speed/small-models.md", table(races, [*test, *train], args), starting)


def transformers(args: argparse.Namespace, train: common.Sentences, test: common.Sentences) -> None:
    runs, brief = (
        args.runs / "speed",
        {"members.epochs": 1, "members.stage_one_epochs": 0, "members.placeholders": True},
    )
    csw_ner.train("xlmr", [s for s in train if s.spans()][:60], overrides=brief, out=runs / "xlmr", force=True)
    systems = {"`transformers`": (partial(timed_systems.in_transformers, runs / "xlmr"), [16, 32])}
    for name in ("float32", "int8"):
        csw_ner.export(runs / "xlmr", runs / name, int8=name == "int8", force=True)
        systems[f"`xlmr` in {name}"] = ours(runs / name)
    common.report(args.results / "speed/transformers.md", table([(systems, args.tweets)], test, args))


def main() -> None:
    parts = {"small-models": small_models, "transformers": transformers}
    options = common.parser(__doc__)
    options.add_argument("--only", choices=parts)
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    options.add_argument("--tweets", type=int, default=300, help="in each round of the transformers")
    args = common.start(options)
    train, test = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "test"))
    for name in [args.only] if args.only else parts:
        parts[name](args, train, test)


if __name__ == "__main__":
    main()
