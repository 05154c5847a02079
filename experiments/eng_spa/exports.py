"""What each export costs the model `xlmr` in --runs, in F1 on eng-spa dev."""

import tempfile
from pathlib import Path

import csw_ner
from experiments import common

args = common.start(common.parser(__doc__))
dev, xlmr = csw_ner.read_corpus(args.data / "eng-spa/dev.conll"), csw_ner.load(args.runs / "xlmr")
tagged, rows = {}, []
with tempfile.TemporaryDirectory(dir=args.runs) as scratch:
    csw_ner.export(xlmr, Path(scratch, "plain"), format="transformers")
    forms = {
        "float32": (xlmr, False),
        "int8": (xlmr, True),
        "for `transformers`, with no CRF": (Path(scratch, "plain"), False),
    }
    for name, (model, int8) in forms.items():
        csw_ner.export(model, folder := Path(scratch, "onnx"), int8=int8, force=True)
        tagged[name] = csw_ner.load(folder).predict(dev)
        change = "" if name == "float32" else common.gap(dev, tagged[name], tagged["float32"])
        rows.append([name, common.megabytes(folder), common.percent(csw_ner.score(dev, tagged[name]).f1), change])
        print(*rows[-1], flush=True)
common.report(
    args.results / "eng-spa/exports.md",
    common.table(["", "MB", "Dev F1", "Change"], rows),
    f"XLM-R base, trained for {xlmr.recipe.members[0].epochs} epochs. All are decoded to valid BIO.",
)
