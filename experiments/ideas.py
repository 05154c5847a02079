"""Which ideas help a gated network on eng-spa? Each row changes one thing in a network that has them all."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table

ALL_IDEAS = {
    "normalize": "never",
    "char_dim": 32,
    "pos_dim": 16,
    "pooling": "max",
    "lstm_units": 64,
    "dense_units": 128,
    "embedding_dropout": 0.1,
    "input_dropout": 0.2,
    "recurrent_dropout": 0.0,
    "output_dropout": 0.2,
    "optimizer": "adam",
    "epochs": 10,
    "context_layers": 3,
    "shapes": True,
    "fine_gate": True,
    "lower_case": 0.15,
    "swap_mentions": 0.3,
    "entity_free_share": 0.3,
    "keep": "average",
}
CHANGES = {
    "all ideas": {},
    "no sentence-wide context": {"members.context_layers": 0},
    "no case and shape features": {"members.shapes": False},
    "one gate for all dimensions": {"members.fine_gate": False},
    "no lower-cased copies": {"members.lower_case": 0},
    "no swapped mentions": {"members.swap_mentions": 0},
    "every entity-free tweet": {"members.entity_free_share": 1},
    "no weight averaging": {"members.keep": "last"},
    "no bias on O": {"decoder.outside_bias": 0},
    "twice the epochs": {"members.epochs": 20},
}

options = common.parser(__doc__)
options.add_argument("--seeds", type=int, default=1)
args = common.start(options, small_networks=True)
train, dev = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev"))
base = csw_ner.Recipe(
    resources=csw_ner.load_recipe("calcs2018").resources,
    members=[{"network": "gated", **ALL_IDEAS}],
    decoder={"outside_bias": "dev"},
)
changes = {**CHANGES, "Wikidata's names too": {"resources.gazetteers": [args.data / "gazetteers/wikidata-names.tsv"]}}

scores = {name: [] for name in changes}
for seed in range(args.seeds):
    for name, change in changes.items():
        recipe = csw_ner.load_recipe(base, {**args.overrides, **change, "seed": seed})
        scores[name].append(common.dev_f1(args, recipe, train, dev))
        print(name, scores[name], flush=True)
common.report(args.results / "eng-spa/ideas.md", markdown_table(*common.by_seed(scores)))
