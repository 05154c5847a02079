"""Train the tuned `xlmr`, as the system to beat, and write its submission."""

import csw_ner
from experiments import common
from experiments.eng_spa.submission import write_tags

TUNED = {
    "precision": "auto",
    "members.placeholders": True,
    "members.batch_size": 512,
    "members.stage_one_epochs": 0,
    "members.frozen_layers": 2,
    "members.learning_rate": 6e-5,
    "members.entity_free_share": 0.15,
    "members.swap_mentions": 0.1,
    "decoder.outside_bias": "dev",
}

options = common.parser(__doc__)
options.add_argument("--epochs", type=int, default=4)
args = common.start(options)
train, dev = common.eng_spa(args, "train", "dev")
keys = {**TUNED, "members.epochs": args.epochs}
write_tags(args, "xlmr", csw_ner.train("xlmr", train, dev, overrides=keys, out=args.runs / "xlmr", force=True))
