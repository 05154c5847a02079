"""Train `best`, with the open lists, and hold it against its own members.

With --extra, its transformer starts from that of the teacher of `spanglish`, which has learned from the open corpora,
and it writes the submission. That needs `spanglish/build.py` to have run with the same --runs.
"""

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import write_tags

options = common.parser(__doc__)
options.add_argument("--extra", action="store_true", help="use the extra labelled data")
args = common.start(options)
train, dev = common.eng_spa(args, "train", "dev")
name, keys = "best" if args.extra else "best-alone", {"resources.gazetteers": [extras.open_lists(args)]}
if args.extra:
    keys["members.encoder"] = extras.open_encoder(args)
best = csw_ner.train("best", train, dev, overrides=keys, out=args.runs / name, force=True)
predicted = write_tags(args, name, best, test=args.extra)

rows = [["the ensemble", csw_ner.score(dev, predicted).f1, ""]]
for number, member in enumerate(best.recipe.members):
    alone = best.member(number).predict(dev)
    rows.append(
        [f"member {number} ({member.network})", csw_ner.score(dev, alone).f1, common.gap(dev, predicted, alone)]
    )
common.report(
    args.results / f"eng-spa/{name}.md",
    common.table(["", "Dev F1", "The ensemble's gain"], rows),
    f"One seed. The bias on O, chosen on dev, is {best.recipe.decoder.outside_bias}. A member alone has none.",
    common.by_type(csw_ner.score(dev, predicted)),
)
