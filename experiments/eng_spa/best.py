"""Train `best` with the public gazetteers, write its submission, and take it apart."""

from collections.abc import Sequence
from dataclasses import replace

import csw_ner
from csw_ner.reports.description import cascade_table
from csw_ner.tagging.tagger import model_of
from csw_ner.training.combining import best_bias
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import write_dev_tags, write_submission

args = common.start(common.parser(__doc__))
train, dev = common.eng_spa(args, "train", "dev")
if not (folder := args.runs / "best").exists():
    csw_ner.train("best", train, dev, overrides={"resources.gazetteers": [extras.public_gazetteers(args)]}, out=folder)
csw_ner.export(folder, args.runs / "best-int8", int8=True, force=True)
best = csw_ner.load(folder)
predicted = write_dev_tags(args, "best", best.predict(dev))
write_dev_tags(args, "best-no-bias", best.with_outside_bias(-best.outside_bias).predict(dev))
write_dev_tags(args, "best-int8", csw_ner.load(args.runs / "best-int8").predict(dev))
write_submission(args, "best")

model = model_of(best)
inputs = model.prepare(dev)
stages = [member.word_stages(inputs, ["emissions"]) for member in model.members]


def tagged_by(numbers: Sequence[int], bias: float | None = None) -> common.Sentences:
    """Dev, as these members tag it together. With no `bias`, it is chosen for them as it was for the ensemble."""
    if bias is None:
        bias = best_bias(lambda tried: csw_ner.score(dev, tagged_by(numbers, tried)).f1)
    decoder = replace(model.decoder.of([model.members[number] for number in numbers]), outside_bias=bias)
    return decoder.label(dev, decoder.emissions([stages[number] for number in numbers], inputs.lengths))


everyone = range(len(stages))
parts = {"with XLM-R reading every tweet": everyone, "the gated networks": everyone[1:], "XLM-R alone": [0]}
parts |= {f"gated network {number} alone": [number] for number in everyone[1:]}
rows = [["`best`", csw_ner.score(dev, predicted).f1, ""]]
for name, numbers in parts.items():
    theirs = tagged_by(numbers)
    rows.append([name, csw_ner.score(dev, theirs).f1, common.gap(dev, predicted, theirs)])
common.report(
    args.results / "eng-spa/best.md",
    common.table(["", "Dev F1", "The gain of `best`"], rows),
    f"One seed. Each row has its own bias on O, chosen on dev. That of `best` is {best.outside_bias:g}. The saved "
    f"model takes {common.megabytes(folder)} MB, and {common.megabytes(args.runs / 'best-int8')} MB in int8.",
    cascade_table(best.record["cascade"]),
    common.by_type(csw_ner.score(dev, predicted)),
)
