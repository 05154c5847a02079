"""The recipes and their peers side by side on eng-spa. It reads the dev labels that their scripts wrote."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import dev_tags

RECIPES = ("best", "best-int8", "best-no-bias", "cascade", "fast", "fast-no-bias", "xlmr", "calcs2018")
PEERS = ("transformers", "spacy")
PAIRS = (
    *((variant, "best") for variant in ("best-int8", "cascade", "fast")),
    *((recipe, "transformers") for recipe in ("best-no-bias", "fast-no-bias", "xlmr")),
    *((recipe, "spacy") for recipe in ("fast-no-bias", "calcs2018")),
    ("fast-no-bias", "calcs2018"),
)

args = common.start(common.parser(__doc__))
(dev,) = common.eng_spa(args, "dev")
tagged = {name: dev_tags(args, name, dev) for name in (*RECIPES, *PEERS)}


def f1_where_named(predicted: common.Sentences) -> float:
    """On the tweets that hold an entity."""
    named = [number for number, sentence in enumerate(dev) if sentence.spans()]
    return csw_ner.score([dev[number] for number in named], [predicted[number] for number in named]).f1


rows, by_tweets = [], []
for name, predicted in tagged.items():
    scores, interval = csw_ner.score(dev, predicted), csw_ner.f1_interval(dev, predicted)
    rows.append([name, scores.precision, scores.recall, scores.f1, " to ".join(map(common.percent, interval))])
    stray = sum(len(found.spans()) for gold, found in zip(dev, predicted) if not gold.spans())
    by_tweets.append([name, f1_where_named(predicted), stray])
common.report(
    args.results / "eng-spa/recipes.md",
    common.table(["", "Precision", "Recall", "Dev F1", "95% interval"], rows),
    common.table(["", "Dev F1"], ([f"{a} minus {b}", common.gap(dev, tagged[a], tagged[b])] for a, b in PAIRS)),
    common.table(["", "F1 on tweets with an entity", "Entities found in the other tweets"], by_tweets),
    "One seed each. The intervals resample dev's tweets, and leave out the variance between seeds. The peers have no "
    "bias on O that is tuned on dev, so the recipes that do are held against them with that bias at 0.",
)
