"""Train `best` with the public gazetteers, write its submission, and hold it against its own members.

A --variant writes only its labels for dev:
- `extra` starts XLM-R base from the teacher of `spanglish`, which has learned from the open corpora. That needs
  `spanglish/build.py --only teacher` to have run with the same --runs.
- `no-large` leaves XLM-R large out.
"""

from pathlib import Path

import csw_ner
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import write_tags

options = common.parser(__doc__)
options.add_argument("--variant", choices=["extra", "no-large"])
args = common.start(options)
train, dev = common.eng_spa(args, "train", "dev")
recipe = csw_ner.load_recipe("best", {"resources.gazetteers": [extras.public_gazetteers(args)]})
if args.variant == "extra":
    recipe = csw_ner.load_recipe(recipe, {"members.0.encoder": extras.open_encoder(args)})
if args.variant == "no-large":
    recipe = recipe.model_copy(update={"members": recipe.members[:-1]})
name = f"best-{args.variant}" if args.variant else "best"
best = csw_ner.train(recipe, train, dev, out=args.runs / name, force=True)
predicted = write_tags(args, name, best, test=not args.variant)
if args.variant:
    raise SystemExit

rows = [["the ensemble", csw_ner.score(dev, predicted).f1, ""]]
for number, member in enumerate(best.recipe.members):
    alone = best.member(number).predict(dev)
    kind = Path(getattr(member, "encoder", member.network)).name
    rows.append([f"member {number} ({kind})", csw_ner.score(dev, alone).f1, common.gap(dev, predicted, alone)])
common.report(
    args.results / "eng-spa/best.md",
    common.table(["", "Dev F1", "The ensemble's gain"], rows),
    f"One seed. The bias on O, chosen on dev, is {best.recipe.decoder.outside_bias}. A member alone has none.",
    common.by_type(csw_ner.score(dev, predicted)),
)
