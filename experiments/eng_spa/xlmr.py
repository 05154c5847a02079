"""Tune `xlmr` on eng-spa, as the system to beat, and write the winner's submission."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table, percent

SHARED = {
    "precision": "auto",
    "members.placeholders": True,
    "members.batch_size": 512,
    "members.stage_one_epochs": 0,
    "members.entity_free_share": 0.15,
    "decoder.outside_bias": "dev",
}
KEYS = ("frozen_layers", "learning_rate", "epochs", "swap_mentions", "lower_case")
CANDIDATES = {
    "a": (6, 1e-4, 4, 0.2, 0.1),
    "b": (2, 6e-5, 4, 0.1, 0.0),
}

options = common.parser(__doc__)
options.add_argument("--candidates", nargs="+", choices=CANDIDATES, default=list(CANDIDATES))
args = common.start(options)
data, results = args.data / "eng-spa", args.results / "eng-spa"


def model(name: str) -> "csw_ner.Tagger":
    settings = {f"members.{key}": value for key, value in zip(KEYS, CANDIDATES[name])}
    recipe = csw_ner.load_recipe("xlmr", {**SHARED, **settings, **args.overrides})
    return common.trained(recipe, args.runs / f"xlmr-{name}", data / "train.conll", data / "dev.conll")


scores = {name: model(name).record["dev_f1"] for name in args.candidates}
winner = model(max(scores, key=scores.get))
winner.save(args.runs / "xlmr", force=True)
csw_ner.save_recipe(winner.recipe, results / "xlmr.toml")
common.write_tags(args, "xlmr", winner)
rows = [[*CANDIDATES[name], percent(f1)] for name, f1 in scores.items()]
common.report(results / "xlmr.md", markdown_table([*KEYS, "Dev F1"], rows), "One seed each. xlmr.toml is the winner.")
