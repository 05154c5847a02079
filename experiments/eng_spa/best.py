"""Train `best`, hold it against its own members, and write its submission."""

import common

import csw_ner
from csw_ner.scoring.tables import format_scores, markdown_table

args = common.start(common.parser(__doc__))
data, results = args.data / "eng-spa", args.results / "eng-spa"
dev = csw_ner.read_corpus(data / "dev.conll")
best = common.trained(csw_ner.load_recipe("best", args.overrides), args.runs / "best", data / "train.conll", dev)
predicted = common.write_tags(args, "best", best)

members = {
    f"member {number} alone ({member.network}), with no bias on O": best.member(number).predict(dev)
    for number, member in enumerate(best.recipe.members)
}
common.report(
    results / "best.md",
    markdown_table(*common.held_against(dev, "best", predicted, members)),
    f"One seed. The bias on O, chosen on dev, is {best.recipe.decoder.outside_bias}.",
    format_scores(csw_ner.score(dev, predicted)),
)
