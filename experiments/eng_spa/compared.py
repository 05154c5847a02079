"""The recipes and their peers side by side on eng-spa. It reads the dev labels that their scripts wrote."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import dev_tags

SYSTEMS = ("best", "best-extra", "best-no-large", "best-int8", "fast", "xlmr", "calcs2018")
PAIRS = (
    *((variant, "best") for variant in ("best-extra", "best-no-large", "best-int8")),
    ("best", "xlmr"),
    ("best", "fast"),
    ("fast", "xlmr"),
    ("fast", "calcs2018"),
)

args = common.start(common.parser(__doc__))
(dev,) = common.eng_spa(args, "dev")
tagged = {name: dev_tags(args, name, dev) for name in SYSTEMS}

rows = []
for name, predicted in tagged.items():
    scores, interval = csw_ner.score(dev, predicted), csw_ner.f1_interval(dev, predicted)
    rows.append([name, scores.precision, scores.recall, scores.f1, " to ".join(map(common.percent, interval))])
common.report(
    args.results / "eng-spa/recipes.md",
    common.table(["", "Precision", "Recall", "Dev F1", "95% interval"], rows),
    common.table(["", "Dev F1"], ([f"{a} minus {b}", common.gap(dev, tagged[a], tagged[b])] for a, b in PAIRS)),
    "One seed each. The intervals resample dev's tweets, and leave out the luck of training.",
)
