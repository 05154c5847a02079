"""Do time and memory grow no faster than the input? Each command runs at a usual size and at ten times it."""

import os
import tempfile
from itertools import cycle, islice
from pathlib import Path

import csw_ner
from csw_ner.resources.gazetteer.lists import read_names
from experiments import common

args = common.start(common.parser(__doc__))
tweets = csw_ner.read_corpus(args.data / "eng-spa/train.conll")
names = list(read_names(args.data / "gazetteers/wikidata-names.tsv"))


def corpus(size: int) -> None:
    for name in ("input", "copy"):
        csw_ner.write_corpus(name, islice(cycle(tweets), size))


def texts(size: int) -> None:
    """Each has a word of its own, so that no cache of words can stay small by chance."""
    lines = (f"{' '.join(tweet.tokens)} #tag{number}\n" for number, tweet in zip(range(size), cycle(tweets)))
    with Path("input").open("w", encoding="utf-8") as file:
        file.writelines(lines)


def table(size: int) -> None:
    Path("input").write_text("".join(f"{name.text}\t{name.type}\n" for name in names[:size]), encoding="utf-8")


JOBS = [
    (
        "`train small`, 2 epochs: tweets",
        corpus,
        2_280,
        "train small --train input --out model --force --set members.epochs=2",
    ),
    ("`tag` with that model: tweets", texts, 50_000, "tag model input"),
    ("`score`: tweets", corpus, 10_000, "score input copy"),
    ("`gazetteer build`: names", table, 42_000, "gazetteer build input --out index --force"),
]
rows, out = [], args.results.resolve() / "scaling.md"
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name, write_input, size, command in JOBS:
        measured = []
        for factor in (1, 10):
            write_input(size * factor)
            measured.append(common.process_cost("-m", "csw_ner", *command.split()))
        growth = [f"{small:,.0f} → {large:,.0f} ({large / small:.1f}×)" for small, large in zip(*measured)]
        rows.append([name, f"{size:,} → {10 * size:,}", *growth])
common.report(
    out, common.table(["", "Size", "Seconds", "Peak MB"], rows), f"Start-up is included. {common.hardware()}."
)
