"""Train the 2018 paper's system on three seeds, print its Tables 1 and 2 for dev, and write the ENG-SPA submission."""

import numpy as np

import csw_ner
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.tagging.tagger import model_of
from experiments import common
from experiments.eng_spa.submission import write_dev_tags, write_submission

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
folders = [args.runs / f"calcs2018-{seed}" for seed in range(3)]
for seed, folder in enumerate(folders):
    if not folder.exists():
        csw_ner.train(recipe, train, dev, seed=seed, out=folder)
taggers = list(map(csw_ner.load, folders))
predicted = write_dev_tags(args, "calcs2018", taggers[0].predict(dev))
write_submission(args, "calcs2018", folders[0].name)


def without_crfsuite(tagger: csw_ner.Tagger) -> csw_ner.Tagger:
    model = model_of(tagger)
    return csw_ner.Tagger(model.changed(decoder=NetworkDecoder.of(model.members)))


numbers = range(len(recipe.members))
members = np.array([[tagger.member(number).evaluate(dev).f1 for tagger in taggers] for number in numbers])
systems = {
    **{f"Model {number + 1}": members[number] for number in numbers},
    "each seed's best member": members.max(axis=0),
    "the members' mean log-probabilities": [without_crfsuite(tagger).evaluate(dev).f1 for tagger in taggers],
    "the ensemble under crfsuite": [tagger.evaluate(dev).f1 for tagger in taggers],
}
settings = [[name, *(str(getattr(member, key)) for member in recipe.members)] for name, key in TABLE_1.items()]
low, high = csw_ner.f1_interval(dev, predicted)
common.report(
    args.results / "eng-spa/calcs2018.md",
    "## Table 1: the members and the ensemble",
    common.table(["", *(f"Model {number + 1}" for number in numbers)], settings),
    common.table(
        ["Dev F1", "Seed 0", "Seed 1", "Seed 2", "Mean"], ([n, *f1, np.mean(f1)] for n, f1 in systems.items())
    ),
    "Each member keeps its last epoch, and alone it is decoded by its own softmax. Seed 0's "
    f"95% interval on dev is {common.percent(low)} to {common.percent(high)}. {common.hardware()}.",
    "## Table 2: the ensemble of seed 0, by type",
    common.by_type(csw_ner.score(dev, predicted)),
)
