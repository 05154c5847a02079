"""Fine-tune `spanglish` on random draws of eng-spa, of several sizes, against training from nothing."""

import numpy as np
from matplotlib.figure import Figure

import csw_ner
from experiments import common

# The defaults of `fast` are for a whole corpus, and make too few steps on a small one.
BATCH_AND_EPOCHS = {50: (32, 40), 200: (128, 40), 1000: (64, 20), 5000: (256, 16)}
SIZES, DRAWS = list(BATCH_AND_EPOCHS), 3

args = common.start(common.parser(__doc__), small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")


def from_nothing(size: int) -> csw_ner.Recipe:
    batch, epochs = BATCH_AND_EPOCHS[size]
    return csw_ner.load_recipe("fast", {"teacher.model": "", "members.batch_size": batch, "members.epochs": epochs})


def f1(start: str | csw_ner.Recipe, size: int, draw: int) -> float:
    """Training has no dev data, which only scores the result."""
    drawn = common.shuffled(train, np.random.default_rng(draw))[:size]
    return 100 * csw_ner.train(start, drawn, seed=draw).evaluate(dev).f1


scores = {
    "fine-tuned from spanglish": [[f1("spanglish", size, draw) for draw in range(DRAWS)] for size in SIZES],
    "from nothing": [[f1(from_nothing(size), size, draw) for draw in range(DRAWS)] for size in SIZES],
}
untuned = 100 * csw_ner.load("spanglish").evaluate(dev).f1
rows = [
    [f"{size:,}", *(f"{np.mean(found):.1f} ({min(found):.1f} to {max(found):.1f})" for found in cells)]
    for size, *cells in zip(SIZES, *scores.values())
]
common.report(
    args.results / "spanglish/curve.md",
    common.table(["Training tweets", *scores], rows),
    f"F1 on eng-spa dev over all nine types: the mean and the range of {DRAWS} random draws of the tweets. "
    f"With no fine-tuning, `spanglish` has {untuned:.1f}. From nothing is `fast` with no teacher: the same network, "
    "with word vectors and lexicons, and with batches and epochs to suit each size.",
)

figure = Figure(figsize=(6, 3.8), layout="constrained")
axes = figure.add_subplot(xscale="log", xlabel="labelled tweets", ylabel="F1 on eng-spa dev")
for name, by_size in scores.items():
    axes.plot(SIZES, np.mean(by_size, axis=1), "o-", label=name)
    axes.fill_between(SIZES, np.min(by_size, axis=1), np.max(by_size, axis=1), alpha=0.2)
axes.axhline(untuned, color="grey", linestyle=":", label="spanglish as it is")
axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
axes.spines[["top", "right"]].set_visible(False)
axes.grid(alpha=0.3)
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig(args.results / "spanglish/curve.png", dpi=110, metadata={"Software": None})
