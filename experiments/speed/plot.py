"""Plot F1 on eng-spa dev against tagging speed, with the peers and the int8 models.

Each F1 is that of the labels that the scripts of eng_spa/ left in --results. Those of `best`, `fast` and the cascade
must also have left their models in --runs. The speed of the others does not depend on how long they have trained, so
briefly trained copies are timed. They take turns, each in its best setting, in about 20 GB of memory.
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

import csw_ner
from experiments import common
from experiments.eng_spa.submission import dev_tags, with_choice_of_run
from experiments.speed import systems
from experiments.speed.tagging import ours, take_turns

TRANSFORMERS = "XLM-R in transformers"
PEERS = ("spaCy", TRANSFORMERS)


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="tokens a second, from raw text", ylabel="F1 on eng-spa dev")
    for name, (f1, speed) in points.items():
        if name in PEERS:
            colour, marker, place = "#57606a", "s", {"xytext": (-8, 0), "ha": "right", "va": "center"}
        else:
            colour, marker, place = "#1f6feb", "o", {"xytext": (0, 7), "ha": "center"}
        axes.plot(speed, 100 * f1, marker, color=colour)
        axes.annotate(name, (speed, 100 * f1), textcoords="offset points", color=colour, **place)
    axes.margins(0.12)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def train_briefly(train: common.Sentences, folder: Path) -> None:
    # Not at the top, where every worker would import spaCy.
    from experiments.eng_spa.plain_spacy import train_spacy

    brief, named = {"members.epochs": 1}, [sentence for sentence in train if sentence.spans()]
    csw_ner.train("calcs2018", named[:1000], overrides=brief, out=folder / "calcs2018", force=True)
    like_the_peer = {"members.min_steps": 0, "members.placeholders": True}
    csw_ner.train("xlmr", named[:60], overrides=brief | like_the_peer, out=folder / "xlmr", force=True)
    train_spacy(folder / "spacy", train[200:4000], train[:200], 200, csw_ner.load_vectors("eng-spa-vectors"))


def measure_speeds(args: argparse.Namespace) -> dict:
    train, test = common.eng_spa(args, "train", "test")
    runs, brief, cores = args.runs, args.runs / "plot", args.threads or os.cpu_count()
    # In a process of its own, which gives back TensorFlow's memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(train_briefly, train, brief).result()
    csw_ner.export(brief / "xlmr", brief / "xlmr-int8", int8=True, force=True)
    classifier = partial(systems.in_transformers, brief / "xlmr", bfloat16=args.bfloat16)
    # The name of its labels, how it is made and run, and the tweets in a round.
    entrants = {
        "best": ("best", ours(runs / f"best{args.suffix}"), 150),
        "best, int8": ("best-int8", ours(runs / f"best{args.suffix}-int8"), 150),
        "cascade": ("cascade", ours(runs / "cascade"), 1000),
        "fast": ("fast", ours(runs / f"fast{args.suffix}"), 4000),
        "calcs2018": ("calcs2018", ours(brief / "calcs2018"), 4000),
        "XLM-R in our int8": ("transformers-int8", ours(brief / "xlmr-int8"), 1000),
        TRANSFORMERS: ("transformers", (classifier, [16, 32, 64]), 1000),
        "spaCy": ("spacy", (partial(systems.in_spacy, brief / "spacy"), [64, 256, 1000]), 4000),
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
        f"{'bfloat16' if args.bfloat16 else 'float32'}, and does no decoding. {common.hardware()}.",
    }


def main() -> None:
    options = with_choice_of_run(common.parser(__doc__))
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--bfloat16", action="store_true", help="for `transformers`, where the processor has it")
    options.add_argument("--redraw", action="store_true", help="keep the recorded speeds, and score the labels again")
    args = common.start(options)
    recorded, (dev,) = args.results / "speed/plot.json", common.eng_spa(args, "dev")
    if not args.redraw:
        recorded.write_text(json.dumps(measure_speeds(args), indent=1) + "\n")
    timed = json.loads(recorded.read_bytes())
    points = {
        name: (csw_ner.score(dev, dev_tags(args, system["labels"], dev)).f1, system["speed"])
        for name, system in timed["systems"].items()
    }
    draw(points, args.results / "speed/plot.png")
    _, peer_speed = points[TRANSFORMERS]
    rows = [
        [name, f1, f"{speed:,}", f"{speed / peer_speed:.2f}", timed["systems"][name]["run_as"]]
        for name, (f1, speed) in points.items()
    ]
    heading = ["", "Dev F1", "Tokens/s", "Times as fast as `transformers`", "Run as"]
    common.report(args.results / "speed/plot.md", common.table(heading, rows), timed["method"])


if __name__ == "__main__":
    main()
