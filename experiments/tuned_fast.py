"""Which settings make a better student of `best`? Each row changes one thing in `fast`."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table

CHANGES = {
    "fast": {},
    "no dropout": {f"members.{place}_dropout": 0.0 for place in ("embedding", "input", "output")},
    "8 copies": {"teacher.copies": 8},
    "256 dense units": {"members.dense_units": 256},
}

options = common.parser(__doc__)
options.add_argument("--seeds", type=int, default=1)
args = common.start(options, small_networks=True)
train, dev = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev"))
base = csw_ner.load_recipe("fast", {**common.teacher(args, "best"), **args.overrides})

scores = {name: [] for name in CHANGES}
for seed in range(args.seeds):
    for name, change in CHANGES.items():
        recipe = csw_ner.load_recipe(base, {**change, "seed": seed})
        scores[name].append(common.trained(recipe, args.runs / f"students/{name} {seed}", train, dev).record["dev_f1"])
        print(name, scores[name], flush=True)
common.report(args.results / "eng-spa/tuned-fast.md", markdown_table(*common.by_seed(scores)))
