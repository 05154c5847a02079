"""Score the two models of train.py on mix_dev, with each choice of lists, and on listed and unlisted names apart."""

import csw_ner
from experiments import common
from experiments.mix.data import HELD_OUT, Mix

args = common.start(common.parser(__doc__))
mix, dev = Mix(args.data), csw_ner.read_corpus(args.data / "multiconer/mix_dev.conll")
xlmr, moe = (csw_ner.load(args.runs / "mix" / name) for name in ("xlmr", "gazetteer-moe"))
lists = {
    "public gazetteers and training names": mix.lists,
    "public gazetteers alone": mix.public_gazetteers,
    "no list": csw_ner.Gazetteer(),
    "oracle: also every dev name": mix.lists + common.names_in(dev),
}
baseline = xlmr.predict(dev)
tagged = {name: moe.with_gazetteer(names, keep_own=False).predict(dev) for name, names in lists.items()}
ours = tagged["public gazetteers and training names"]
for name, predicted in {"xlmr": baseline, "gazetteer-moe": ours}.items():
    csw_ner.write_corpus(args.results / f"mix/{name}.txt", predicted, "lince")


def overall(predicted: common.Sentences) -> list[float]:
    scores = csw_ner.score(dev, predicted)
    return [scores.precision, scores.recall, scores.f1, scores.macro_f1]


def coverage(listed: bool) -> list[object]:
    return common.f1_by_listing(dev, [baseline, ours], mix.lists, listed=listed)


rows = [[f"`gazetteer-moe`, {name}", *overall(tags), common.gap(dev, tags, baseline)] for name, tags in tagged.items()]
common.report(
    args.results / "mix/results.md",
    common.table(
        ["mix_dev", "Precision", "Recall", "F1", "Macro F1", "F1 above `xlmr`"],
        [["`xlmr`", *overall(baseline), ""], *rows],
    ),
    common.table(
        ["Mentions", "Gold", "F1 of `xlmr`", "F1 of `gazetteer-moe`"],
        [["in the lists, under any type", *coverage(True)], ["in no list", *coverage(False)]],
    ),
    f"Both are XLM-R base, with {len(mix.train):,} training sentences, one seed, and the epoch that did best on "
    f"{HELD_OUT} sentences held out of mix_train. The training names are mostly of sentences that `xlmr` never saw.",
)
