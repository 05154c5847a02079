"""Fine-tune `spanglish` on random draws of eng-spa, of several sizes, against training from nothing."""

import numpy as np
from matplotlib.figure import Figure

import csw_ner
from experiments import common

SIZES, DRAWS = [50, 200, 1000, 5000], 3
STARTS = {"fine-tuned from spanglish": "spanglish", "small, from nothing": "small"}

args = common.start(common.parser(__doc__), small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")


def f1(start: str, size: int, draw: int) -> float:
    """With the defaults, and no dev data: it only scores the result."""
    drawn = [train[index] for index in np.random.default_rng(draw).permutation(len(train))[:size]]
    return 100 * csw_ner.train(start, drawn, seed=draw).evaluate(dev).f1


scores = {name: [[f1(start, size, draw) for draw in range(DRAWS)] for size in SIZES] for name, start in STARTS.items()}
rows = [
    [f"{size:,}", *(f"{np.mean(found):.1f} ({min(found):.1f} to {max(found):.1f})" for found in cells)]
    for size, *cells in zip(SIZES, *scores.values())
]
common.report(
    args.results / "spanglish/curve.md",
    common.table(["Training tweets", *scores], rows),
    f"F1 on eng-spa dev over all nine types: the mean and the range of {DRAWS} random draws of the tweets.",
)

figure = Figure(figsize=(6, 3.4), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="labelled tweets", ylabel="F1 on eng-spa dev")
for name, by_size in scores.items():
    axes.plot(SIZES, np.mean(by_size, axis=1), "o-", label=name)
    axes.fill_between(SIZES, np.min(by_size, axis=1), np.max(by_size, axis=1), alpha=0.2)
axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
axes.spines[["top", "right"]].set_visible(False)
axes.grid(alpha=0.3)
axes.legend(loc="lower right", frameon=False)
figure.savefig(args.results / "spanglish/curve.png", dpi=110, metadata={"Software": None})
