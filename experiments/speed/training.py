"""Time the training of `calcs2018` against the paper in plain Keras (plain_keras.py), each in a fresh process."""

import json
import resource
import subprocess
import sys
import time

import csw_ner
from experiments import common

options = common.parser(__doc__)
options.add_argument("--epochs", type=int, default=3)
options.add_argument("--tweets", type=int, default=6000, help="train on only this many")
options.add_argument("--side", choices=["plain", "csw_ner"], help="measure one side and print JSON")
args = common.start(options)
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": args.epochs})
train = csw_ner.read_corpus(args.data / "eng-spa/train.conll")[: args.tweets]


def measure(side: str) -> dict[str, float]:
    dev = csw_ner.read_corpus(args.data / "eng-spa/dev.conll")
    csw_ner.configure(threads=args.threads, small_networks=side == "csw_ner")
    from experiments.speed.plain_keras import PlainSystem  # importing TensorFlow is timed for neither

    started = time.perf_counter()
    system = PlainSystem(recipe, train) if side == "plain" else csw_ner.train(recipe, train)
    training = time.perf_counter() - started
    f1 = csw_ner.score(dev, system.predict(dev)).f1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"training": training, "memory": peak, "f1": f1}


if args.side:
    print(json.dumps(measure(args.side)))
    raise SystemExit

ours, plain = (
    json.loads(subprocess.check_output([sys.executable, "-m", __spec__.name, *sys.argv[1:], "--side", side]))
    for side in ("csw_ner", "plain")
)
rows = [
    [name, f"{side['training']:.0f}", f"{side['memory']:.1f}", common.percent(side["f1"])]
    for name, side in (("plain Keras", plain), ("csw_ner", ours))
]
rows.append(["times as fast", f"{plain['training'] / ours['training']:.1f}", "", ""])
common.report(
    args.results / "eng-spa/speed.md",
    common.table(["", "Training, s", "Peak GB", "Dev F1"], rows),
    f"Three members for {args.epochs} epochs and crfsuite, on {len(train):,} tweets. {common.hardware()}.",
)
