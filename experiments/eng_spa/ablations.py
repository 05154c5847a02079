"""What do the alignment, the gate and the second head add to the 2018 paper's Model 1? Each row takes one away."""

import numpy as np

import csw_ner
from experiments import common

options = common.parser(__doc__)
options.add_argument("--spanish", required=True, help="the Spanish vectors that the aligned table was made from")
options.add_argument("--english", required=True, help="the English ones")
options.add_argument("--epochs", type=int, default=15)
args = common.start(options)

spanish, english = csw_ner.load_vectors(args.spanish), csw_ner.load_vectors(args.english)
# Side by side as they are. A word that both know keeps its English vector, as in the aligned table.
rows = {**{word: len(english.matrix) + row for word, row in spanish.row_of.items()}, **english.row_of}
unaligned = csw_ner.Vectors(list(rows), np.array(list(rows.values())), np.vstack([english.matrix, spanish.matrix]))
unaligned.save(args.runs / "vectors-unaligned", force=True)

whole = csw_ner.load_recipe("calcs2018", {"members.epochs": args.epochs}).member_alone(0)
changes = {
    "Model 1": {},
    "no alignment": {"resources.vectors": args.runs / "vectors-unaligned"},
    "no gate": {"members.gate": "none"},
    "no second head": {"members.segmentation_weight": 0},
}
systems = {name: csw_ner.load_recipe(whole, keys) for name, keys in changes.items()}
note = f"Each has {args.epochs} epochs, keeps its last one, and is decoded by its own softmax."
common.benchmark(args, "eng-spa/ablations", systems, *common.eng_spa(args, "train", "dev"), note=note)
