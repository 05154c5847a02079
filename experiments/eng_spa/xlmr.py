"""Train `xlmr` on all the tweets, with the keys that the transformer of `best` has, and write its submission."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_dev_tags, write_submission

KEYS = {
    "precision": "auto",
    "members.placeholders": True,
    "members.frozen_layers": 3,
    "members.epochs": 2,
    "members.batch_size": 512,
    "members.learning_rate": 7e-5,
}

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
tagger = csw_ner.train("xlmr", train, dev, overrides=KEYS, out=args.runs / "xlmr", force=True)
write_dev_tags(args, "xlmr", tagger.predict(dev))
write_submission(args, "xlmr")
