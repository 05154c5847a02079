"""How much list noise suits MultiCoNER's code-mixed track? MiniLM on a part of the data, over seeds."""

from statistics import fmean

import csw_ner
from experiments import common
from experiments.mix.data import LESS_NOISE, Mix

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
SYSTEMS = {
    "less noise": LESS_NOISE,
    "more noise": {"members.hide_matches": 0.2, "members.add_true_matches": 0.3, "members.add_false_matches": 0.05},
}

options = common.parser(__doc__)
options.add_argument("--systems", nargs="+", default=list(SYSTEMS))
options.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
args = common.start(options)
mix, folder = Mix(args.data), args.runs / "mix/keys"
dev = csw_ner.read_corpus(args.data / "multiconer/mix_dev.conll")
if not (folder / "encoder").exists():
    pooled = csw_ner.train("xlmr", mix.first_stage[::3], overrides=POOLED)
    csw_ner.export(pooled, folder / "encoder", format="transformers")

for seed in args.seeds:
    for name in args.systems:
        if not (folder / f"{name}-{seed}-public.conll").exists():
            keys = {**SECOND_STAGE, **SYSTEMS[name], "members.encoder": folder / "encoder"}
            train, lists = mix.second_stage[::3], mix.lists_in_training
            tagger = csw_ner.train("gazetteer-moe", train, overrides=keys, gazetteer=lists, seed=seed)
            for which, names in (("all", mix.lists), ("public", mix.public_lists)):
                predicted = tagger.with_gazetteer(names, keep_own=False).predict(dev)
                csw_ner.write_corpus(folder / f"{name}-{seed}-{which}.conll", predicted)


def by_seed(name: str, which: str) -> str:
    files = sorted(folder.glob(f"{name}-?-{which}.conll"))
    scores = [csw_ner.score(dev, csw_ner.read_corpus(file)).macro_f1 for file in files]
    return f"{common.percent(fmean(scores))} ({', '.join(map(common.percent, scores))})"


common.report(
    args.results / "mix/keys.md",
    common.table(
        ["Macro F1 on mix_dev", "Public lists and training names", "Public lists alone"],
        ([name, by_seed(name, "all"), by_seed(name, "public")] for name in SYSTEMS),
    ),
    "The mean, and each seed's. All start from one MiniLM, and each stage has a third of the sentences of the main "
    "runs, so these compare only with each other. Both columns are of the same models. More noise is `hide_matches` "
    "0.2, `add_true_matches` 0.3 and `add_false_matches` 0.05, and less is 0.05, 0.05 and 0.01.",
)
