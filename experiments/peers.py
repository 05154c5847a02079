"""F1 against speed on eng-spa: our recipes, spaCy, `transformers`, and ONNX Runtime with int8 weights.

It needs experiments/requirements.txt, and the models of tuned_xlmr.py, best.py and fast.py. Our recipes' F1 is that of
their published dev labels. Speed does not depend on how long a network has trained, so `calcs2018` trains briefly.
"""

import time
from typing import Any

import common
import peer_systems
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

import csw_ner
from csw_ner.scoring.tables import markdown_table, percent

RECIPES = ("best", "fast", "xlmr", "calcs2018")
SMALL_SYSTEMS = ("fast", "calcs2018", "spaCy")
TWEETS_FOR_TRANSFORMERS = 800

options = common.parser(__doc__)
options.add_argument("--spacy-steps", type=int, default=6000)
options.add_argument("--score-only", nargs="+", metavar="SYSTEM", help="train and score these, and time nothing")
args = common.start(options)
train, dev, test = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev", "test"))


def load(name: str) -> Any:
    if name == "calcs2018":
        recipe = csw_ner.load_recipe(name, {"members.epochs": 1, **args.overrides})
        return common.trained(recipe, args.runs / f"timed-{name}", train[:4000], dev[:100])
    if name in RECIPES:
        return csw_ner.load(args.runs / name)
    if name == "spaCy":
        return peer_systems.Spacy(args.runs / "spacy", train, dev, args.spacy_steps)
    from csw_ner.model import Model

    xlmr = Model.load(args.runs / "xlmr")
    if name == "transformers":
        return peer_systems.in_transformers(xlmr)
    return peer_systems.in_onnx_int8(xlmr, args.runs / "xlmr-int8.onnx")


def dev_f1(name: str, system: Any) -> float:
    if name in RECIPES:
        return csw_ner.score(dev, common.dev_tags(args, name, dev)).f1
    return common.remembered(args, ("peer", name), lambda: csw_ner.score(dev, system.predict(dev)).f1)


def tokens_per_second(name: str, system: Any) -> float:
    """From raw text to entities, on tweets that no cache has seen, after a warm-up on others."""
    tweets = test if name in SMALL_SYSTEMS else test[:TWEETS_FOR_TRANSFORMERS]
    texts = [" ".join(tweet.tokens) for tweet in tweets]
    system.tag([" ".join(tweet.tokens) for tweet in dev[:100]])
    started = time.perf_counter()
    system.tag(texts)
    return sum(map(len, tweets)) / (time.perf_counter() - started)


def plot(points: dict[str, tuple[float, float]]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="tokens/s from raw text, on two cores", ylabel="dev F1 on eng-spa")
    for name, (f1, speed) in points.items():
        colour, marker, below = ("#1f6feb", "o", False) if name in RECIPES else ("#57606a", "s", True)
        axes.plot(speed, 100 * f1, marker, c=colour)
        axes.annotate(
            name, (speed, 100 * f1), (0, -15 if below else 7), textcoords="offset points", c=colour, ha="center"
        )
    axes.margins(0.1)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(args.results / "eng-spa/peers.png", dpi=110, metadata={"Software": None})


if args.score_only:
    print({name: dev_f1(name, load(name)) for name in args.score_only})
    raise SystemExit

points = {}
for name in (*RECIPES, "spaCy", "transformers", "ONNX int8"):
    system = load(name)
    points[name] = dev_f1(name, system), tokens_per_second(name, system)
plot(points)
rows = [
    [name, percent(f1), f"{speed:,.0f}", f"{points['fast'][1] / speed:.1f}"] for name, (f1, speed) in points.items()
]
common.report(
    args.results / "eng-spa/peers.md",
    markdown_table(["", "Dev F1", "Tokens/s", "`fast` is this many times as fast"], rows),
    "`transformers` (float32) and ONNX run the tuned `xlmr`'s weights, in batches sorted by length. `best` and `xlmr` "
    f"use bfloat16 where it is faster. spaCy is trained from blank for at most {args.spacy_steps:,} steps, and "
    f"runs in one process. {common.hardware()}.",
    "`calcs2018` is timed on a copy with the same networks and less training. Transformers tag "
    f"{TWEETS_FOR_TRANSFORMERS} test tweets, and the rest all {len(test):,}.",
)
