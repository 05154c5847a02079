"""Which keys of `gazetteer-moe` help on MultiCoNER's code-mixed track? MiniLM on a part of the data, over seeds."""

import csw_ner
from experiments import common
from experiments.mix.data import Mix

POOLED = {
    "members.encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "members.frozen_layers": 4,
    "members.epochs": 1,
    "members.batch_size": 1024,
    "members.learning_rate": 3e-4,
}
SECOND_STAGE = {
    "members.frozen_layers": 8,
    "members.stage_one_epochs": 1,
    "members.epochs": 1,
    "members.batch_size": 512,
    "members.learning_rate": 1.5e-4,
    "members.head_learning_rate": 2e-3,
}
LESS_NOISE = {"members.hide_matches": 0.05, "members.add_true_matches": 0.05, "members.add_false_matches": 0.01}
MORE_NOISE = {"members.hide_matches": 0.2, "members.add_true_matches": 0.3, "members.add_false_matches": 0.05}
SYSTEMS = {
    "less noise": LESS_NOISE,
    "more noise": MORE_NOISE,
    "every overlapping match": {**LESS_NOISE, "members.overlaps": "all"},
    "adaptation beside the tagging loss": {**LESS_NOISE, "members.adaptation": 1},
}

options = common.parser(__doc__)
options.add_argument("--systems", nargs="+", default=list(SYSTEMS))
options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
args = common.start(options)
mix, folder = Mix(args.data), args.runs / "mix/keys"
dev = csw_ner.read_corpus(args.data / "multiconer/mix_dev.conll")
if not (folder / "encoder").exists():
    csw_ner.export(
        csw_ner.train("xlmr", mix.first_stage[::3], overrides=POOLED), folder / "encoder", format="transformers"
    )

for seed in args.seeds:
    for name in args.systems:
        if not (folder / f"{name}-{seed}-public.conll").exists():
            keys = {**SECOND_STAGE, **SYSTEMS[name], "members.encoder": folder / "encoder"}
            tagger = csw_ner.train(
                "gazetteer-moe", mix.second_stage[::3], overrides=keys, gazetteer=mix.lists_in_training, seed=seed
            )
            for lists, names in (("all", mix.lists), ("public", mix.public_lists)):
                predicted = tagger.with_gazetteer(names, keep_own=False).predict(dev)
                csw_ner.write_corpus(folder / f"{name}-{seed}-{lists}.conll", predicted)
                print("RESULT", name, seed, lists, csw_ner.score(dev, predicted).macro_f1, flush=True)
