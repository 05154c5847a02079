"""Which settings make a better student? Each row changes a first guess at `fast`. It needs the model of best.py."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table

FIRST_GUESS = {"members.epochs": 10, "members.entity_free_share": 0.4, "teacher.gold_weight": 0.5}
CHANGES = {
    "the first guess": {},
    "gold weight 0.1": {"teacher.gold_weight": 0.1},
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
