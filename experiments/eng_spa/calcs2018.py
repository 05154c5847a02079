"""Train the 2018 paper's system, print its Tables 1 and 2 for dev, and write the ENG-SPA submission."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_tags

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
recipe, (train, dev) = csw_ner.load_recipe("calcs2018"), common.eng_spa(args, "train", "dev")
tagger = csw_ner.train(recipe, train, dev, out=args.runs / "calcs2018", force=True)
predicted = write_tags(args, "calcs2018", tagger)

numbers = range(len(recipe.members))
rows = [[name, *(str(getattr(member, key)) for member in recipe.members)] for name, key in TABLE_1.items()]
rows.append(["Dev F1", *(common.percent(tagger.member(number).evaluate(dev).f1) for number in numbers)])
scores = csw_ner.score(dev, predicted)
low, high = csw_ner.f1_interval(dev, predicted)
common.report(
    args.results / "eng-spa/calcs2018.md",
    "## Table 1: the members, each decoded by its own softmax",
    common.table(["", *(f"Model {number + 1}" for number in numbers)], rows),
    f"Ensemble with crfsuite: dev F1 {common.percent(scores.f1)} "
    f"(95% interval {common.percent(low)} to {common.percent(high)}).",
    "## Table 2: the ensemble, by type",
    common.by_type(scores),
)
