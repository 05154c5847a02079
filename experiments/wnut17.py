"""Train `best` on WNUT-17, and score it once on the official test set."""

import common

import csw_ner
from csw_ner.scoring.significance import f1_interval
from csw_ner.scoring.tables import format_scores, percent

WINNER_F1 = 41.86

args = common.start(common.parser(__doc__))
train, dev, test = (
    csw_ner.read_corpus(args.data / "wnut17" / name)
    for name in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
)
# This corpus is far smaller than eng-spa, so an epoch can afford more of its entity-free tweets.
recipe = csw_ner.load_recipe("best", {"members.entity_free_share": 0.4, **args.overrides})
tagger = common.trained(recipe, args.runs / "wnut17", train, dev)
predicted = tagger.predict(test)
scores, (low, high) = csw_ner.score(test, predicted), f1_interval(test, predicted)
common.report(
    args.results / "wnut17.md",
    f"Entity F1 on the official test set: {percent(scores.f1)} (95% interval {percent(low)} to {percent(high)}). "
    f"The task's winner, Aguilar et al. (2017), had {WINNER_F1}. One seed; dev F1 {percent(tagger.record['dev_f1'])}.",
    format_scores(scores),
)
