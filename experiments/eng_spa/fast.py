"""Distil `best` into `fast`, hold it against the same network with no teacher, and write its submission."""

import common

import csw_ner
from csw_ner.scoring.tables import markdown_table

args = common.start(common.parser(__doc__))
data, results = args.data / "eng-spa", args.results / "eng-spa"
train, dev = (csw_ner.read_corpus(data / f"{name}.conll") for name in ("train", "dev"))
recipe = csw_ner.load_recipe("fast", {**common.teacher(args, "best"), **args.overrides})
fast = common.trained(recipe, args.runs / "fast", train, dev)
predicted = common.write_tags(args, "fast", fast)

untaught = csw_ner.load_recipe(recipe, {"teacher.model": "", "teacher.text": [], "members.swap_mentions": 0.3})
others = {"the same network with no teacher": common.trained(untaught, args.runs / "untaught", train, dev).predict(dev)}
size = sum(file.stat().st_size for file in (args.runs / "fast").rglob("*") if file.is_file())
common.report(
    results / "fast.md",
    markdown_table(*common.held_against(dev, "fast", predicted, others)),
    f"One seed. The unlabelled text is WNUT-17's training tweets. The saved model takes {size / 1e6:.0f} MB.",
)
