"""Train the encoder that all models of MultiCoNER's code-mixed track start from: `xlmr`, on the pooled languages."""

import csw_ner
from experiments import common
from experiments.mix.data import Mix

SETTINGS = {
    "precision": "auto",
    "members.frozen_layers": 4,
    "members.epochs": 1,
    "members.batch_size": 1024,
    "members.learning_rate": 1e-4,
}

args = common.start(common.parser(__doc__))
pooled = csw_ner.train("xlmr", Mix(args.data).first_stage, overrides=SETTINGS, out=args.runs / "mix/pooled", force=True)
csw_ner.export(pooled, args.runs / "mix/encoder", format="transformers", force=True)
