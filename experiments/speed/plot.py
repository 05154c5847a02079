"""Plot F1 on eng-spa dev against tagging speed, for our recipes and their peers.

The scripts of eng_spa/ must have left their models in --runs, and their labels in --results. A peer's speed does not
depend on how long it has trained, so a briefly trained copy is timed. They take turns, each in its best setting.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

import csw_ner
from experiments import common
from experiments.eng_spa.submission import dev_tags
from experiments.speed import systems
from experiments.speed.tagging import ours, take_turns

TRANSFORMERS = "XLM-R in transformers"
PEERS = ("spaCy", TRANSFORMERS)
LABELLED_ON_THE_LEFT = ("spaCy", "best", "best, int8")


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="tokens a second, from raw text", ylabel="F1 on eng-spa dev")
    for name, (f1, speed) in points.items():
        colour, marker = ("#57606a", "s") if name in PEERS else ("#1f6feb", "o")
        side = -1 if name in LABELLED_ON_THE_LEFT else 1
        place = {"xytext": (8 * side, 0), "ha": "right" if side < 0 else "left", "va": "center"}
        axes.plot(speed, 100 * f1, marker, color=colour)
        axes.annotate(name, (speed, 100 * f1), textcoords="offset points", color=colour, **place)
    axes.margins(0.12)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def train_spacy_briefly(train: common.Sentences, folder: Path) -> None:
    # Not at the top, where every worker would import spaCy.
    from experiments.eng_spa.plain_spacy import train_spacy

    train_spacy(folder, train[200:4000], train[:200], 200, csw_ner.load_vectors("eng-spa-vectors"))


def measure_speeds(args: argparse.Namespace) -> dict:
    train, test = common.eng_spa(args, "train", "test")
    runs, cores = args.runs, args.threads or os.cpu_count()
    if not (runs / "brief-spacy").exists():
        train_spacy_briefly(train, runs / "brief-spacy")
    classifier = partial(systems.in_transformers, runs / "xlmr")
    # The name of its labels, how it is made and run, and the tweets in a round.
    entrants = {
        "best": ("best", ours(runs / "best"), 1000),
        "best, int8": ("best-int8", ours(runs / "best-int8"), 1000),
        "fast, then best": ("cascade", ours(runs / "cascade"), 1000),
        "fast": ("fast", ours(runs / "fast"), 4000),
        "calcs2018": ("calcs2018", ours(runs / "calcs2018-0"), 4000),
        TRANSFORMERS: ("transformers", (partial(classifier, args.precision), [16, 32]), 400),
        "the same in PyTorch's int8": (None, (partial(classifier, "int8"), [16, 32]), 400),
        "spaCy": ("spacy", (partial(systems.in_spacy, runs / "brief-spacy"), [64, 256, 1000]), 2000),
    }
    settings, speeds = take_turns(
        {name: system for name, (_, system, _) in entrants.items()},
        [*test, *train],
        {name: each for name, (_, _, each) in entrants.items()},
        cores,
        args.rounds,
    )
    return {
        "systems": {
            name: {"labels": labels, "speed": round(median(speeds[name])), "run_as": str(settings[name])}
            for name, (labels, _, _) in entrants.items()
        },
        "method": f"Medians of {args.rounds} rounds, taken in turns. `transformers` is in "
        f"{args.precision}, and does no decoding. Its F1 in int8 is not measured. {common.hardware()}.",
    }


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument(
        "--precision", choices=["float32", "bfloat16"], default="float32", help="the peer's quicker one"
    )
    options.add_argument("--redraw", action="store_true", help="keep the recorded speeds, and score the labels again")
    args = common.start(options)
    recorded, (dev,) = args.results / "speed/plot.json", common.eng_spa(args, "dev")
    if not args.redraw:
        recorded.write_text(json.dumps(measure_speeds(args), indent=1) + "\n")
    timed = json.loads(recorded.read_bytes())
    points = {
        name: (system["labels"] and csw_ner.score(dev, dev_tags(args, system["labels"], dev)).f1, system["speed"])
        for name, system in timed["systems"].items()
    }
    draw({name: point for name, point in points.items() if point[0]}, args.results / "speed/plot.png")
    _, peer_speed = points[TRANSFORMERS]
    rows = [
        [name, f1 or "", f"{speed:,}", f"{speed / peer_speed:.2f}", timed["systems"][name]["run_as"]]
        for name, (f1, speed) in points.items()
    ]
    heading = ["", "Dev F1", "Tokens/s", "Times as fast as `transformers`", "Run as"]
    common.report(args.results / "speed/plot.md", common.table(heading, rows), timed["method"])


if __name__ == "__main__":
    main()
