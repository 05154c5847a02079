"""Train `xlmr` and `gazetteer-moe` alike on MultiCoNER, and score them on the code-mixed dev set."""

from functools import cache

import common
import numpy as np

import csw_ner
from csw_ner.corpus.augmentation import swap_mentions
from csw_ner.scoring.mistakes import split_counts
from csw_ner.scoring.tables import format_comparison, markdown_table, percent

RECIPES = ("xlmr", "gazetteer-moe")
LANGUAGES = ("en", "es", "nl", "ru", "tr", "ko", "fa")
HELD_OUT = 150
SETTINGS = {
    "precision": "auto",
    "members.frozen_layers": 6,
    "members.learning_rate": 1e-4,
    "members.stage_one_epochs": 3,
    "members.epochs": 3,
    "members.swap_mentions": 0.3,
    "members.hide_matches": 0.25,
    "members.add_true_matches": 0.15,
}

options = common.parser(__doc__)
options.add_argument("--only", choices=RECIPES, help="train this model and stop, to train the two side by side")
options.add_argument("--copies", type=int, default=2, help="copies of mix_train with other languages' names")
options.add_argument("--monolingual", type=int, default=400, help="sentences to take from the other languages")
args = common.start(options)


def read(name: str) -> list[csw_ner.Sentence]:
    return csw_ner.read_corpus(args.data / f"multiconer/{name}.conll")


def shuffled(sentences: list[csw_ner.Sentence]) -> list[csw_ner.Sentence]:
    return [sentences[index] for index in rng.permutation(len(sentences))]


def names_in(sentences: list[csw_ner.Sentence]) -> csw_ner.Gazetteer:
    return csw_ner.Gazetteer((" ".join(s.mention(span)), span.label) for s in sentences for span in s.spans())


rng = np.random.default_rng(0)
mixed = shuffled(read("mix_train"))
held_out, mixed = mixed[:HELD_OUT], mixed[HELD_OUT:]
others = shuffled([sentence for language in LANGUAGES for sentence in read(f"{language}_train")])
# Two cores cannot train on all of these, but their names make a list for nothing. The sentences that are trained
# on stay out of it, or the model would learn that every name is listed.
donors, listed = others[: len(others) // 20], others[len(others) // 20 :]
train = mixed + swap_mentions(mixed * args.copies, donors, 0.8, rng) + sorted(donors, key=len)[: args.monolingual]
wikidata = csw_ner.load_gazetteer(args.data / "gazetteers/wikidata-names.tsv")
both = wikidata + names_in(listed)


@cache
def model(name: str) -> "csw_ner.Tagger":
    recipe = csw_ner.load_recipe(name, {**SETTINGS, **args.overrides})
    return common.trained(
        recipe, args.runs / f"mix-{name}", train, held_out, gazetteer=None if name == "xlmr" else both
    )


if args.only:
    model(args.only)
    raise SystemExit

dev = read("mix_dev")
baseline = model("xlmr").predict(dev)
lists = {
    "Wikidata and training names": both,
    "Wikidata alone": wikidata,
    "no list": csw_ner.Gazetteer(),
    "oracle: also every dev name": both + names_in(dev),
}
predictions = {name: model("gazetteer-moe").with_gazetteer(names).predict(dev) for name, names in lists.items()}
csw_ner.write_corpus(args.results / "mix/xlmr.txt", baseline, "lince")
csw_ner.write_corpus(args.results / "mix/gazetteer-moe.txt", predictions["Wikidata and training names"], "lince")


def overall(predicted: list[csw_ner.Sentence]) -> list[str]:
    scores = csw_ner.score(dev, predicted)
    return [percent(value) for value in (scores.precision, scores.recall, scores.f1, scores.macro_f1)]


scores = [["xlmr", *overall(baseline), ""]]
for name, predicted in predictions.items():
    gain = format_comparison(csw_ner.compare(dev, predicted, baseline))
    scores.append([f"gazetteer-moe, {name}", *overall(predicted), gain])
coverage = []
for name in ("Wikidata and training names", "Wikidata alone"):
    ours, theirs = (split_counts(dev, predicted, lists[name].types_of) for predicted in (predictions[name], baseline))
    for part, a, b in zip(("covered", "uncovered"), ours, theirs):
        coverage.append([f"{name}: {part}", a.gold, percent(b.f1), percent(a.f1)])
common.report(
    args.results / "mix/results.md",
    markdown_table(["mix_dev", "Precision", "Recall", "Micro F1", "Macro F1", "Micro F1 above xlmr"], scores),
    markdown_table(["Mentions", "Gold", "xlmr F1", "gazetteer-moe F1"], coverage),
    f"Both models: {model('xlmr').recipe.members[0].encoder}, {len(train):,} training sentences, one seed, and the "
    f"epoch that did best on {HELD_OUT} sentences held out of mix_train.",
)
