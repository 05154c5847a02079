"""Fine-tune `spanglish` on random draws of eng-spa, of several sizes, against training from nothing."""

import argparse
from pathlib import Path
from statistics import mean

import numpy as np
from matplotlib.figure import Figure

import csw_ner

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("data", type=Path, help="the data folder, laid out as in experiments/README.md")
options.add_argument("--sizes", type=int, nargs="+", default=[50, 200, 1000, 5000])
options.add_argument("--draws", type=int, default=3)
options.add_argument("--out", type=Path, default=Path("experiments/results/spanglish"))
options.add_argument("--threads", type=int)
args = options.parse_args()
csw_ner.configure(threads=args.threads, small_networks=True)
train, dev = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev"))
STARTS = {"fine-tuned from spanglish": "spanglish", "small, from nothing": "small"}


def f1(start: str, size: int, draw: int) -> float:
    """With the defaults, and no dev data: it only scores the result."""
    drawn = [train[index] for index in np.random.default_rng(draw).permutation(len(train))[:size]]
    found = 100 * csw_ner.train(start, drawn, seed=draw).evaluate(dev).f1
    print(start, size, draw, f"{found:.1f}", flush=True)
    return found


scores = {
    name: [[f1(start, size, draw) for draw in range(args.draws)] for size in args.sizes]
    for name, start in STARTS.items()
}
lines = ["| Training tweets | " + " | ".join(scores) + " |", "|--:" * (len(scores) + 1) + "|"]
for size, *cells in zip(args.sizes, *scores.values()):
    lines.append(f"| {size:,} | " + " | ".join(f"{mean(c):.1f} ({min(c):.1f} to {max(c):.1f})" for c in cells) + " |")
lines += [
    "",
    f"F1 on eng-spa dev over all nine types: the mean and the range of {args.draws} random draws of the tweets.",
]
args.out.mkdir(parents=True, exist_ok=True)
(args.out / "curve.md").write_text("\n".join(lines) + "\n", encoding="utf-8")

figure = Figure(figsize=(6, 3.4), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="labelled tweets", ylabel="F1 on eng-spa dev")
for name, by_size in scores.items():
    axes.plot(args.sizes, np.mean(by_size, axis=1), "o-", label=name)
    axes.fill_between(args.sizes, np.min(by_size, axis=1), np.max(by_size, axis=1), alpha=0.2)
axes.set_xticks(args.sizes, [f"{size:,}" for size in args.sizes])
axes.spines[["top", "right"]].set_visible(False)
axes.grid(alpha=0.3)
axes.legend(loc="lower right", frameon=False)
figure.savefig(args.out / "curve.png", dpi=110, metadata={"Software": None})
