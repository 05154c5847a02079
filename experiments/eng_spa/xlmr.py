"""Train `xlmr` on all the tweets, and write its submission.

Two keys leave their defaults, to match plain_transformers.py: links and handles become placeholders, and it trains in
bfloat16 where the processor has it.
"""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_dev_tags, write_submission

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
keys = {"precision": "auto", "members.placeholders": True}
tagger = csw_ner.train("xlmr", train, dev, overrides=keys, out=args.runs / "xlmr", force=True)
write_dev_tags(args, "xlmr", tagger.predict(dev))
write_submission(args, "xlmr")
