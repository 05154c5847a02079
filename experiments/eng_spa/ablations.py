"""What does each part of the 2018 system add? Each row takes one away, over three seeds of shortened training."""

import common

import csw_ner
from csw_ner.features.inputs import Inputs
from csw_ner.scoring.tables import markdown_table
from csw_ner.training.job import Job
from csw_ner.training.run import run_job
from csw_ner.training.stacking import fit_decoder
from csw_ner.vectors.alignment import join_vectors

options = common.parser(__doc__)
options.add_argument("--spanish", required=True, help="the Spanish vectors that the aligned table was made from")
options.add_argument("--english", required=True, help="the English ones")
options.add_argument("--epochs", type=int, default=3)
options.add_argument("--seeds", type=int, default=3)
args = common.start(options, small_networks=True)
train, dev = (csw_ner.read_corpus(args.data / f"eng-spa/{name}.conll") for name in ("train", "dev"))
paper = csw_ner.load_recipe("calcs2018", {"members.epochs": args.epochs, **args.overrides})

unaligned = args.runs / "vectors-unaligned"
if not unaligned.exists():
    join_vectors(csw_ner.load_vectors(args.spanish), csw_ner.load_vectors(args.english), "target").save(unaligned)
RETRAINED = {
    "no alignment": {"resources.vectors": unaligned},
    "no gate": {"members.gate": "none"},
    "no gazetteer": {
        **{f"resources.{name}": "" for name in ("twitter_lexicons", "spanish_names", "celebrity_handles")},
        "resources.calendar_words": False,
    },
    "no second head": {"members.segmentation_weight": 0},
}


def other_decoders(recipe: csw_ner.Recipe) -> dict[str, float]:
    """These rows differ only after the networks, so they share one training of them."""
    model = run_job(Job.check(recipe, train, dev, {"decoder.kind": "network"}, None))
    seen, scored = (Inputs.prepare(part, model.resources, "keep", reused=True) for part in (train, dev))
    alone = model.members[recipe.seed % len(model.members)]
    return {
        "the whole system": fit_decoder(model.members, seen, scored, recipe.decoder)[1],
        "no CRF": model.record["dev_f1"],
        "no ensemble": fit_decoder([alone], seen, scored, recipe.decoder)[1],
    }


scores = {}
for seed in range(args.seeds):
    recipe = csw_ner.load_recipe(paper, {"seed": seed})
    row = common.remembered(args, ("decoders", recipe), lambda recipe=recipe: other_decoders(recipe))
    row |= {
        name: common.dev_f1(args, csw_ner.load_recipe(recipe, keys), train, dev) for name, keys in RETRAINED.items()
    }
    print(seed, row, flush=True)
    for name, f1 in row.items():
        scores.setdefault(name, []).append(f1)
common.report(
    args.results / "eng-spa/ablations.md",
    markdown_table(*common.by_seed(scores)),
    f"{args.epochs} epochs in every row, where the paper has 15. With no CRF, the members' log-probabilities are "
    "averaged. With no ensemble, crfsuite reads one member: Model 1 for seed 0, Model 2 for seed 1, and so on.",
)
