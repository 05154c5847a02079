"""Which settings make a better student? Each row changes a first guess at `fast`. It needs the model of best.py."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table

DROPOUTS = {"members.embedding_dropout": 0.1, "members.input_dropout": 0.2, "members.output_dropout": 0.2}
FIRST_GUESS = {**DROPOUTS, "members.epochs": 10, "members.dense_units": 128, "teacher.copies": 4}
CHANGES = {
    "the first guess": {},
    "no dropout": dict.fromkeys(DROPOUTS, 0.0),
    "8 copies": {"teacher.copies": 8},
    "256 dense units": {"members.dense_units": 256},
    "20 epochs": {"members.epochs": 20},
}

options = common.parser(__doc__)
options.add_argument("--seeds", type=int, default=1)
args = common.start(options, small_networks=True)
train, dev = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev"))
base = csw_ner.load_recipe("fast", {**common.teacher(args), **FIRST_GUESS, **args.overrides})

scores = {name: [] for name in CHANGES}
for seed in range(args.seeds):
    for name, change in CHANGES.items():
        recipe = csw_ner.load_recipe(base, {**change, "seed": seed})
        scores[name].append(common.trained(recipe, args.runs / f"students/{name} {seed}", train, dev).record["dev_f1"])
        print(name, scores[name], flush=True)
common.report(args.results / "eng-spa/tuned-fast.md", markdown_table(*common.by_seed(scores)))
