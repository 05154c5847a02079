"""The four recipes side by side on eng-spa. It reads the dev labels that their scripts wrote, and needs no model."""

import common

import csw_ner
from csw_ner.scoring.significance import f1_interval
from csw_ner.scoring.tables import format_comparison, markdown_table, percent

RECIPES = ("best", "xlmr", "fast", "calcs2018")
PAIRS = (("best", "xlmr"), ("best", "fast"), ("fast", "xlmr"), ("fast", "calcs2018"))

args = common.start(common.parser(__doc__))
dev, results = csw_ner.read_corpus(args.data / "eng-spa/dev.conll"), args.results / "eng-spa"
tagged = {name: common.dev_tags(args, name, dev) for name in RECIPES}

rows = []
for name, predicted in tagged.items():
    scores, interval = csw_ner.score(dev, predicted), " to ".join(map(percent, f1_interval(dev, predicted)))
    rows.append([name, *map(percent, (scores.precision, scores.recall, scores.f1)), interval])
gaps = [[f"{a} minus {b}", format_comparison(csw_ner.compare(dev, tagged[a], tagged[b]))] for a, b in PAIRS]
common.report(
    results / "recipes.md",
    markdown_table(["", "Precision", "Recall", "Dev F1", "95% interval"], rows),
    markdown_table(["", "Dev F1"], gaps),
    "One seed each. The intervals resample dev's tweets, and leave out the luck of training.",
)
