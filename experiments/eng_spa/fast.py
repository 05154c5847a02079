"""Distil the model of best.py into `fast`, over the unlabelled Spanglish tweets, and write its submission."""

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import write_dev_tags, write_submission

args = common.start(common.parser(__doc__), small_networks=True)
train, dev = common.eng_spa(args, "train", "dev")
keys = {
    "teacher.model": args.runs / "best-int8",
    "teacher.text": [extras.spanglish_tweets(args)],
    "resources.gazetteers": [extras.public_gazetteers(args)],
}
fast = csw_ner.train("fast", train, dev, overrides=keys, out=args.runs / "fast", force=True)
write_submission(args, "fast")
write_dev_tags(args, "fast-no-bias", fast.with_outside_bias(-fast.outside_bias).predict(dev))
common.report(
    args.results / "eng-spa/fast.md",
    common.by_type(csw_ner.score(dev, write_dev_tags(args, "fast", fast.predict(dev)))),
    f"One seed. The teacher is `best` in int8. The saved model takes {common.megabytes(args.runs / 'fast')} MB.",
)
