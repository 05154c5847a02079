"""Train `best`, hold it against its own members and the tuned `xlmr`, and write its submission."""

import common

import csw_ner
from csw_ner.scoring.tables import format_scores, markdown_table

options = common.parser(__doc__)
options.add_argument("--train-only", action="store_true")
args = common.start(options)
data, results = args.data / "eng-spa", args.results / "eng-spa"
dev = csw_ner.read_corpus(data / "dev.conll")
best = common.trained(csw_ner.load_recipe("best", args.overrides), args.runs / "best", data / "train.conll", dev)
csw_ner.write_corpus(results / "best.txt", best.predict(data / "test.conll"), "lince")
if args.train_only:
    raise SystemExit

predicted = common.predictions(args, "best", dev)
others = {name: common.predictions(args, name, dev) for name in ("xlmr", "calcs2018")}
for number, member in enumerate(best.recipe.members):
    others[f"member {number} alone ({member.network}), with no bias on O"] = best.member(number).predict(dev)
common.report(
    results / "best.md",
    markdown_table(*common.held_against(dev, "best", predicted, others)),
    f"One seed. The bias on O, chosen on dev, is {best.recipe.decoder.outside_bias}.",
    format_scores(csw_ner.score(dev, predicted)),
)
