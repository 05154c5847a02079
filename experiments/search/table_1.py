"""Search Table 1's rows on eng-spa, starting from the paper's three models. Copy it for your own data."""

import math

from hyperopt import hp

import csw_ner
from csw_ner.search import load_space, run_search
from experiments import common

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": 8})
space = {**load_space("calcs2018"), "members.vector_length": hp.loguniform("length", math.log(2), math.log(15))}
paper = [{key: getattr(m, key.removeprefix("members.")) for key in space} for m in recipe.members]
options = {"member": 2, "points_to_evaluate": paper, "jobs": args.jobs, "threads": args.threads}
search = run_search(recipe, train, dev, space, trials=30, out=args.runs / "search/table-1", **options)

common.publish(search.folder / "trials.jsonl", args.results / "search")
rows = [[f"the paper's Model {trial.number + 1}", trial.dev_f1] for trial in search.trials[: len(paper)]]
rows += [
    ["the best trial", search.best.dev_f1],
    ["the best trial, cross-validated", search.selection.single_cross_validated],
    ["the selected ensemble, cross-validated", search.selection.cross_validated],
    [f"the search's model, of {len(search.selection.weights)} trials", search.selection.score],
]
common.report(
    args.results / "search/table-1.md",
    common.table(["", "Dev F1"], rows),
    f"{len(search.trials)} trials of 8 epochs, of which {sum(t.status == 'pruned' for t in search.trials)} were pruned."
    " One seed. The best trial and the model were chosen on dev, so their plain scores are biased upwards.",
    common.table(["Key", "Importance, %"], search.importance().items()),
)
