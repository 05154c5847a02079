"""Train `best` on WNUT-17, and score it once on the official test set."""

import csw_ner
from experiments import common
from experiments.eng_spa import extras

WINNER_F1 = 41.86

args = common.start(common.parser(__doc__))
train, dev, test = (
    csw_ner.read_corpus(args.data / "wnut17" / name)
    for name in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
)
# This corpus is far smaller than eng-spa, so the gated networks can afford more of its entity-free tweets.
keys = {f"members.{number}.entity_free_share": 0.3 for number in (1, 2, 3)}
keys["resources.gazetteers"] = [extras.public_gazetteers(args)]
tagger = csw_ner.train("best", train, dev, overrides=keys, out=args.runs / "wnut17", force=True)
predicted = tagger.predict(test)
scores, (low, high) = csw_ner.score(test, predicted), map(common.percent, csw_ner.f1_interval(test, predicted))
common.report(
    args.results / "wnut17.md",
    f"Entity F1 on the official test set: {common.percent(scores.f1)} (95% interval {low} to {high}). "
    f"The task's winner, Aguilar et al. (2017), had {WINNER_F1}. One seed, with the public gazetteers and no "
    f"other labelled text; dev F1 {common.percent(tagger.record['dev_f1'])}.",
    common.by_type(scores),
)
