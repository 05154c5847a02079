"""The table of the language pairs, from the labels for dev that the other scripts of this folder have written."""

import json
from statistics import fmean, stdev

import csw_ner
from csw_ner.corpus.alignment import read_predictions
from csw_ner.corpus.layouts.base import ReadOptions
from experiments import common

SYSTEMS = {
    "multilingual": "`multilingual`",
    "transformers": "XLM-R base in plain `transformers`",
    "light": "`light`",
    "crf": "`crf`",
    "small": "`small`",
    "sklearn-crfsuite": "plain sklearn-crfsuite",
}
args = common.start(common.parser(__doc__))
gold = {pair: csw_ner.read_corpus(args.data / f"pairs/{pair}/dev.conll") for pair in common.PAIRS}


def runs(pair: str, system: str) -> list[common.Sentences]:
    files = sorted(args.results.glob(f"pairs/{pair}/dev/{system}-*.txt"))
    return [read_predictions(file, gold[pair], ReadOptions()) for file in files]


def f1(pair: str, system: str) -> str:
    scores = [csw_ner.score(gold[pair], predicted).f1 for predicted in runs(pair, system)]
    spread = f" ± {common.percent(stdev(scores))}" if len(scores) > 1 else ""
    return common.percent(fmean(scores)) + spread if scores else ""


def fact(pair: str, system: str, name: str) -> list[float]:
    facts = (json.loads(file.read_bytes()) for file in args.results.glob(f"pairs/{pair}/dev/{system}-*.json"))
    return [own[name] for own in facts if name in own]


def table(title: str, cell: object) -> str:
    rows = ([name, *(cell(pair, system) for pair in common.PAIRS)] for system, name in SYSTEMS.items())
    return common.table([title, *common.PAIRS], [row for row in rows if any(row[1:])])


def seeds(system: str) -> int:
    return max(len(runs(pair, system)) for pair in common.PAIRS)


gaps = [
    f"{pair}, {common.gap(gold[pair], ours[0], theirs[0])}"
    for pair in common.PAIRS
    if (ours := runs(pair, "multilingual")) and (theirs := runs(pair, "transformers"))
]
common.report(
    args.results / "pairs/results.md",
    table("Entity F1 on dev", f1),
    f"Mean ± standard deviation. Seeds: {', '.join(f'{name} {seeds(system)}' for system, name in SYSTEMS.items())}. "
    "A CRF has no randomness. No epoch or threshold was chosen on dev, but the recipes' keys were, once for all three "
    "corpora. An empty cell was not run.",
    f"`multilingual` minus plain `transformers`, with its 95% paired interval: {'; '.join(gaps)}. The peer has "
    "four epochs, which is too few for a corpus of 1,000 sentences, so this overstates the gain.",
    table("Weighted F1 of language ids on dev", lambda *run: fmean(own) if (own := fact(*run, "language_f1")) else ""),
    table(
        "Processor seconds to train", lambda *run: round(fmean(own)) if (own := fact(*run, "processor_seconds")) else ""
    ),
    f"On one thread of {common.hardware()}, with other work running, so take these as rough.",
)
