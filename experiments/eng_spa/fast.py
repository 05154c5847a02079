"""Distil a model of best.py into `fast`, over the unlabelled Spanglish tweets, and write its submission."""

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import with_choice_of_run, write_dev_tags, write_submission

args = common.start(with_choice_of_run(common.parser(__doc__)), small_networks=True)
best, run = f"best{args.suffix}", f"fast{args.suffix}"
train, dev = common.eng_spa(args, "train", "dev")
csw_ner.export(args.runs / best, teacher := args.runs / f"{best}-int8", int8=True, force=True)
keys = {
    "teacher.model": teacher,
    "teacher.text": [extras.spanglish_tweets(args)],
    "resources.gazetteers": [extras.public_gazetteers(args, popular=bool(args.suffix))],
}
fast = csw_ner.train("fast", train, dev, overrides=keys, out=args.runs / run, force=True)
write_submission(args, run)
write_dev_tags(args, f"{run}-no-bias", fast.with_outside_bias(-fast.outside_bias).predict(dev))
common.report(
    args.results / f"eng-spa/{run}.md",
    common.by_type(csw_ner.score(dev, write_dev_tags(args, run, fast.predict(dev)))),
    f"One seed. The teacher is `{best}` in int8. The saved model takes {common.megabytes(args.runs / run)} MB.",
)
