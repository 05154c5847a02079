"""Join `fast` and its teacher, as best.py and fast.py left them in --runs, and write the cascade's submission."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_dev_tags, write_submission

args = common.start(common.parser(__doc__))
(dev,) = common.eng_spa(args, "dev")
cascade = csw_ner.cascade(args.runs / "fast", args.runs / "best-int8", dev)
cascade.save(args.runs / "cascade", force=True)
write_submission(args, "cascade")
write_dev_tags(args, "cascade", cascade.predict(dev))
