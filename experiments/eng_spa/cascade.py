"""Join `fast` and its teacher in int8, as fast.py left them in --runs, and write the cascade's submission."""

import csw_ner
from csw_ner.reports.description import cascade_table
from experiments import common
from experiments.eng_spa.submission import with_choice_of_run, write_dev_tags, write_submission

args = common.start(with_choice_of_run(common.parser(__doc__)))
fast, best = f"fast{args.suffix}", f"best{args.suffix}"
(dev,), large = common.eng_spa(args, "dev"), csw_ner.load(args.runs / f"{best}-int8")
cascade = csw_ner.cascade(args.runs / fast, large, dev)
cascade.save(args.runs / "cascade", force=True)
write_submission(args, "cascade")
write_dev_tags(args, "cascade", cascade.predict(dev))
write_dev_tags(args, f"{best}-int8", large.predict(dev))
common.report(
    args.results / "eng-spa/cascade.md",
    cascade_table(cascade.record["cascade"]),
    f"From `{fast}` alone to `{best}` in int8 alone. "
    "The threshold is chosen on these tweets, with the default `max_loss`.",
)
