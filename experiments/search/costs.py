"""What a trial costs on this machine, for the replay, and what `run_search` adds to it. Run it on an idle machine."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time

from hyperopt import hp

import csw_ner
from csw_ner.search import run_search
from csw_ner.search.objective import Scoring, TrialRunner
from csw_ner.training.plan import TrainingData
from experiments import common

TRIALS = 8
RATES = [0.002 * 1.3**number for number in range(TRIALS)]

options = common.parser(__doc__)
options.add_argument("--side", choices=["loop", "search", "trial"], help="measure one thing")
args = common.start(options, small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")
short = csw_ner.load_recipe("small", {"members.epochs": 3}), train[:1000], dev[:500]


def in_one_process() -> None:
    """What `Objective` computes, with no worker, log or report."""
    run = TrialRunner(short[0], TrainingData(*short[1:]), {})
    for rate in RATES:
        run({"members.learning_rate": rate}, {}, Scoring())


def in_a_search() -> None:
    space, points = (
        {"members.learning_rate": hp.uniform("rate", 0.001, 0.02)},
        [{"members.learning_rate": r} for r in RATES],
    )
    with tempfile.TemporaryDirectory() as out:
        run_search(*short, space, trials=TRIALS, points_to_evaluate=points, prune=False, retrain=0, out=out, threads=1)


def one_trial() -> None:
    """Prints the seconds of a trial's four epochs."""
    csw_ner.train("small", train[:50], overrides={"members.epochs": 1})
    started = time.perf_counter()
    csw_ner.train("small", train[:5000], dev[::2], overrides={"members.epochs": 4})
    print(time.perf_counter() - started)


if args.side:
    {"loop": in_one_process, "search": in_a_search, "trial": one_trial}[args.side]()
    raise SystemExit


def start(side: str, threads: int) -> subprocess.Popen:
    command = [sys.executable, "-m", __spec__.name, args.data, "--side", side, "--threads", str(threads)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def processor_seconds(side: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert start(side, 1).wait() == 0
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


cores = os.cpu_count()
loop, search = map(processor_seconds, ("loop", "search"))
alone = float(start("trial", cores).communicate()[0])
side_by_side = max(float(process.communicate()[0]) for process in [start("trial", 1) for _ in range(cores)])
(args.results / "search/costs.json").write_text(
    json.dumps({"cores": cores, "speed_of_the_loop": side_by_side / alone}) + "\n"
)
common.report(
    args.results / "search/costs.md",
    f"{TRIALS} short trials take {search:.0f} processor seconds in `run_search`, with its worker and its report, and "
    f"{loop:.0f} in one process: {search / loop:.2f} times as many.",
    f"A trial that has all the cores is {side_by_side / alone:.2f} times as fast as each of {cores} side by side. "
    f"{common.hardware()}.",
)
