"""Train one of three models alike for MultiCoNER's code-mixed track, from the encoder that encoder.py left in --runs.

`public-lists` is `gazetteer-moe` with no name from any training file in its lists.
"""

import csw_ner
from experiments import common
from experiments.mix.data import LESS_NOISE, Mix

SETTINGS = {
    "precision": "auto",
    "members.frozen_layers": 4,
    "members.stage_one_epochs": 0,
    "members.epochs": 1,
    "members.batch_size": 512,
    "members.learning_rate": 4e-5,
    "members.head_learning_rate": 2e-3,
    **LESS_NOISE,
}

options = common.parser(__doc__)
options.add_argument("model", choices=["xlmr", "gazetteer-moe", "public-lists"])
args = common.start(options)
mix, folder = Mix(args.data), args.runs / "mix"
if args.model == "xlmr":
    recipe, lists = "xlmr", None
else:
    recipe, lists = "gazetteer-moe", mix.public_lists if args.model == "public-lists" else mix.lists_in_training
keys = {**SETTINGS, "members.encoder": folder / "encoder"}
csw_ner.train(recipe, mix.second_stage, overrides=keys, gazetteer=lists, out=folder / args.model, force=True)
