"""Train `xlmr` at its defaults, in bfloat16 where the processor has it as its peer was, and write its submission."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_tags

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
tagger = csw_ner.train("xlmr", train, dev, overrides={"precision": "auto"}, out=args.runs / "xlmr", force=True)
write_tags(args, "xlmr", tagger)
