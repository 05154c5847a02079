"""Train the XLM-R base of `best-more-text` with no continued pretraining, and hold it against that of best.py."""

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import dev_tags

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
keys = {"decoder.outside_bias": "dev"}
alone = csw_ner.load_recipe("best", extras.more_text(args) | {"pretraining.text": []}).member_alone(0)
plain = csw_ner.train(alone, train, dev, overrides=keys, out=args.runs / "not-pretrained", force=True).predict(dev)
pretrained = dev_tags(args, "best-more-text-base-alone", dev)
rows = [
    ["as published", csw_ner.score(dev, plain).f1, ""],
    ["after an epoch of Spanglish", csw_ner.score(dev, pretrained).f1, common.gap(dev, pretrained, plain)],
]
common.report(
    args.results / "eng-spa/pretraining.md",
    common.table(["XLM-R base", "Dev F1", "Gain"], rows),
    "One seed, and the same batches. Each has its own bias on O, chosen on dev. The epoch is over the training tweets "
    "and the unlabelled ones.",
)
