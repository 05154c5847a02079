"""Which language's vector should a word keep when both tables know it? Table 1's Model 1 decides, on dev."""

from statistics import mean

import csw_ner
from experiments import common

WINNERS = {"source": "Spanish", "target": "English", "commoner": "the language where it ranks higher"}
EPOCHS = 4

options = common.parser(__doc__)
options.add_argument("--spanish", required=True, help="Spanish vectors")
options.add_argument("--english", required=True, help="English vectors of the same width")
args = common.start(options, small_networks=True)

spanish, english = csw_ner.load_vectors(args.spanish), csw_ner.load_vectors(args.english)
paper = csw_ner.load_recipe("calcs2018", {"members.epochs": EPOCHS, "decoder.kind": "network"})
rows = []
for shared, name in WINNERS.items():
    alignment = csw_ner.align_vectors(spanish, english, shared=shared)
    table = args.runs / f"vectors-{shared}"
    alignment.vectors.save(table, force=True)
    recipe = csw_ner.load_recipe(paper.model_copy(update={"members": paper.members[:1]}), {"resources.vectors": table})
    tagger = csw_ner.train(recipe, args.data / "eng-spa/train.conll", args.data / "eng-spa/dev.conll")
    rows.append([name, common.percent(mean(epoch["dev_f1"] for epoch in tagger.record["history"][0][-2:]))])
    print(rows[-1], flush=True)

common.report(
    args.results / "eng-spa/shared-words.md",
    common.table(["A shared word keeps the vector of", "Dev F1"], rows),
    f"Model 1, one seed, mean of epochs {EPOCHS - 1} and {EPOCHS}. The rotation was fitted to {alignment.pairs:,} "
    f"identical words, and has precision@1 {common.percent(alignment.precision_at_1)} "
    f"on {alignment.held_out:,} others.",
)
