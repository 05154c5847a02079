"""Train `xlmr` or `gazetteer-moe`, alike, for MultiCoNER's code-mixed track."""

import csw_ner
from experiments import common
from experiments.mix.data import Mix

SETTINGS = {
    "members.min_steps": 0,
    "precision": "auto",
    "members.frozen_layers": 4,
    "members.learning_rate": 8e-5,
    "members.batch_size": 512,
    "members.stage_one_epochs": 1,
    "members.epochs": 2,
    "members.swap_mentions": 0.3,
    "members.hide_matches": 0.1,
    "members.add_true_matches": 0.05,
    "members.add_false_matches": 0.02,
}

options = common.parser(__doc__)
options.add_argument("recipe", choices=["xlmr", "gazetteer-moe"])
args = common.start(options)
mix = Mix(args.data)
lists = None if args.recipe == "xlmr" else mix.lists_in_training
out = args.runs / f"mix/{args.recipe}"
csw_ner.train(args.recipe, mix.train, mix.held_out, overrides=SETTINGS, gazetteer=lists, out=out, force=True)
