"""Train `xlmr` on all the tweets, and write its submission.

Two keys leave their defaults, to match plain_transformers.py: links and handles become placeholders, and it trains in
bfloat16 where the processor has it.
"""

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import write_dev_tags, write_submission

options = common.parser(__doc__)
options.add_argument("--pretrained", action="store_true", help="first continue its pretraining on unlabelled Spanglish")
args = common.start(options)
train, dev = common.eng_spa(args, "train", "dev")
run, keys = "xlmr", {"precision": "auto", "members.placeholders": True}
if args.pretrained:
    run, keys = "xlmr-pretrained", {**keys, "pretraining.text": [extras.spanglish_tweets(args)]}
tagger = csw_ner.train("xlmr", train, dev, overrides=keys, out=args.runs / run, force=True)
write_dev_tags(args, run, tagger.predict(dev))
write_submission(args, run)
