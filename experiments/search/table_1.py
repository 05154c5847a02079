"""Search Table 1's rows on eng-spa, starting from the paper's Model 3. It is a script to copy for your own data."""

import math

from hyperopt import hp

import csw_ner
from csw_ner.search import load_space, run_search
from experiments import common

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
recipe = csw_ner.load_recipe("calcs2018", {"members.epochs": 8})
space = {**load_space("calcs2018"), "members.vector_length": hp.loguniform("length", math.log(2), math.log(15))}
search = run_search(recipe, train, dev, space, member=2, trials=30, out=args.runs / "search/table-1", jobs=args.jobs)
print(search.summary(), search.best.params, search.importance(), sep="\n")
