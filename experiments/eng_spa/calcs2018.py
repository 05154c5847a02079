"""Train the 2018 paper's system, print its Tables 1 and 2 for dev, and write the ENG-SPA submission."""

import common

import csw_ner
from csw_ner.scoring.significance import f1_interval
from csw_ner.scoring.tables import format_scores, markdown_table, percent

TABLE_1 = {
    "POS and character embeddings dropout": "embedding_dropout",
    "POS embeddings dimension": "pos_dim",
    "Character embeddings dimension": "char_dim",
    "Pooling layer": "pooling",
    "Char dense layer activation": "char_activation",
    "Recurrent dropouts": "recurrent_dropout",
    "BiLSTM input dropout": "input_dropout",
    "BiLSTM output dropout": "output_dropout",
    "Dense layer activation": "dense_activation",
    "Preprocessing": "normalize",
    "Optimiser": "optimizer",
}

args = common.start(common.parser(__doc__), small_networks=True)
data, results = args.data / "eng-spa", args.results / "eng-spa"
recipe = csw_ner.load_recipe("calcs2018", args.overrides)
dev = csw_ner.read_corpus(data / "dev.conll")
tagger = common.trained(recipe, args.runs / "calcs2018", data / "train.conll", dev)
predicted = common.write_tags(args, "calcs2018", tagger)

numbers = range(len(recipe.members))
rows = [[name, *(getattr(member, key) for member in recipe.members)] for name, key in TABLE_1.items()]
rows.append(["Dev F1", *(percent(tagger.member(number).evaluate(dev).f1) for number in numbers)])
scores = csw_ner.score(dev, predicted)
low, high = f1_interval(dev, predicted)
common.report(
    results / "calcs2018.md",
    "## Table 1: the members, each decoded by its own softmax",
    markdown_table(["", *(f"Model {number + 1}" for number in numbers)], rows),
    f"Ensemble with crfsuite: dev F1 {percent(scores.f1)} (95% interval {percent(low)} to {percent(high)}).",
    "## Table 2: the ensemble, by type",
    format_scores(scores),
)
