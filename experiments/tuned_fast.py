"""Which settings make a better student? Each row changes one thing in `fast`.

The teacher is `best` without its transformer, which trains and labels in minutes.
"""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table, percent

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
best = csw_ner.load_recipe("best", args.overrides)
gated = best.model_copy(update={"members": [member for member in best.members if member.network == "gated"]})
teacher_f1 = common.trained(gated, args.runs / "best-gated", train, dev).record["dev_f1"]
base = csw_ner.load_recipe("fast", {**common.teacher(args, "best-gated"), **args.overrides})

scores = {name: [] for name in CHANGES}
for seed in range(args.seeds):
    for name, change in CHANGES.items():
        recipe = csw_ner.load_recipe(base, {**change, "seed": seed})
        scores[name].append(common.trained(recipe, args.runs / f"students/{name} {seed}", train, dev).record["dev_f1"])
        print(name, scores[name], flush=True)
common.report(
    args.results / "eng-spa/tuned-fast.md",
    markdown_table(*common.by_seed(scores)),
    f"The teacher is the blend of `best`'s gated members alone, with dev F1 {percent(teacher_f1)}.",
)
