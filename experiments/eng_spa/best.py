"""Train `best` with the public gazetteers, write its submission, and take it apart."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import csw_ner
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.tagging.tagger import model_of
from csw_ner.training.combining import best_bias
from experiments import common
from experiments.eng_spa import extras
from experiments.eng_spa.submission import with_choice_of_run, write_dev_tags, write_submission

args = common.start(with_choice_of_run(common.parser(__doc__)))
run = f"best{args.suffix}"
train, dev = common.eng_spa(args, "train", "dev")
keys = extras.more_text(args) if args.suffix else {"resources.gazetteers": [extras.public_gazetteers(args)]}
best = csw_ner.train("best", train, dev, overrides=keys, out=args.runs / run, force=True)
model = model_of(best)
inputs = model.prepare(dev)
stages = [member.word_stages(inputs, ["emissions"]) for member in model.members]


def tagged_by(numbers: Sequence[int], bias: float | None = None) -> common.Sentences:
    """Dev, as these members tag it together. With no `bias`, it is chosen for them as it was for the ensemble."""
    if bias is None:
        bias = best_bias(lambda tried: csw_ner.score(dev, tagged_by(numbers, tried)).f1)
    decoder = replace(NetworkDecoder.of([model.members[number] for number in numbers]), outside_bias=bias)
    return decoder.label(dev, decoder.emissions([stages[number] for number in numbers], inputs.lengths))


everyone = range(len(stages))
predicted = write_dev_tags(args, run, tagged_by(everyone, best.outside_bias))
write_dev_tags(args, f"{run}-no-bias", tagged_by(everyone, 0))
parts = {
    "without XLM-R large": everyone[:-1],
    "without XLM-R base": everyone[1:],
    "without the gated networks": [
        number for number in everyone if not best.recipe.members[number].runs_best_on_one_thread
    ],
}
for number, member in enumerate(best.recipe.members):
    parts[f"member {number} alone ({Path(getattr(member, 'encoder', member.network)).name})"] = [number]
rows = [["the ensemble", csw_ner.score(dev, predicted).f1, ""]]
for name, numbers in parts.items():
    theirs = tagged_by(numbers)
    rows.append([name, csw_ner.score(dev, theirs).f1, common.gap(dev, predicted, theirs)])
common.report(
    args.results / f"eng-spa/{run}.md",
    common.table(["", "Dev F1", "The ensemble's gain"], rows),
    f"One seed. Each row has its own bias on O, chosen on dev. The ensemble's is {best.outside_bias:g}.",
    common.by_type(csw_ner.score(dev, predicted)),
)
write_submission(args, run)
