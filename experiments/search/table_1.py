"""Search Table 1's rows on eng-spa, then retrain the winner and the paper's Model 3 on new seeds.

To copy it for your own data, keep the space and the call to `run_search`.
"""

import math

from hyperopt import hp

import csw_ner
from csw_ner.search import load_space, run_search
from experiments import common

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": 4})

space = {**load_space("calcs2018"), "members.vector_length": hp.loguniform("length", math.log(2), math.log(15))}
out = args.runs / "search/table-1"
search = run_search(recipe, train, dev, space, member=2, trials=30, out=out, jobs=args.jobs, prune=True)
for name in ("trials.jsonl", "best.toml", "plot.png"):
    common.publish(out / name, args.results / "search")

systems = {"model-3": recipe.member_alone(2), "winner": search.best_recipe}
note = f"4 epochs each. In the search, with seed 0, the winner had {common.percent(search.best.dev_f1)}."
common.benchmark(args, "search/retrained", systems, train, dev, first_seed=1, note=note)
