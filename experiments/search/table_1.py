"""Search Table 1's rows on eng-spa, then retrain the winner and the paper's Model 3 on new seeds.

To copy it for your own data, keep the space and the call to `run_search`.
"""

import math
import shutil
from statistics import mean

import common
from hyperopt import hp

import csw_ner
from csw_ner.scoring.tables import markdown_table, percent
from csw_ner.search import load_space, run_search

options = common.parser(__doc__)
options.add_argument("--trials", type=int, default=30)
options.add_argument("--epochs", type=int, default=6)
options.add_argument("--jobs", type=int, default=2)
args = common.start(options, small_networks=True)
train, dev = (args.data / f"eng-spa/{name}.conll" for name in ("train", "dev"))
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": args.epochs, **args.overrides})

space = {**load_space("calcs2018"), "members.vector_length": hp.loguniform("length", math.log(2), math.log(15))}
out = args.runs / "search"
search = run_search(recipe, train, dev, space, member=2, trials=args.trials, out=out, jobs=args.jobs, prune=True)

(args.results / "search").mkdir(parents=True, exist_ok=True)
for name in ("trials.jsonl", "best.toml", "plot.png"):
    shutil.copy(out / name, args.results / "search")

rows = []
for name, candidate in {"winner": search.best_recipe, "model-3": recipe.member_alone(2)}.items():
    seeded = (csw_ner.load_recipe(candidate, {"seed": seed}) for seed in (1, 2, 3))
    scores = [common.trained(r, args.runs / f"search-{name}-{r.seed}", train, dev).record["dev_f1"] for r in seeded]
    rows.append([name, *map(percent, [*scores, mean(scores)])])
common.report(
    args.results / "search/retrained.md",
    markdown_table(["Dev F1", "Seed 1", "Seed 2", "Seed 3", "Mean"], rows),
    f"{args.epochs} epochs each. In the search, with seed 0, the winner had {percent(search.best.dev_f1)}.",
)
