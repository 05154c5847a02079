"""Time `crf` against plain sklearn-crfsuite, and `light` against XLM-R base in `transformers`, on one core.

It needs an idle machine, and the models that `pairs.recipes light` and `pairs.plain_transformers` leave in --runs.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import transformers

import csw_ner
from experiments import common, transformers_peer
from experiments.pairs import plain_crfsuite

options = common.parser(__doc__)
options.set_defaults(threads=1)
args = common.start(options)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def by_crfsuite(crf: object, sentences: common.Sentences) -> object:
    return crf.predict([plain_crfsuite.features(sentence.tokens) for sentence in sentences])


rows = []
for pair in common.PAIRS:
    train, dev = (args.data / f"pairs/{pair}/{part}.conll" for part in ("train", "dev"))
    # Every sentence is tagged once, so that no cache of words is warmer than it would be in use.
    warm_up, timed = csw_ner.read_corpus(dev), csw_ner.read_corpus(train)
    with tempfile.TemporaryDirectory() as scratch:
        command = (
            "-m",
            "csw_ner",
            "train",
            "crf",
            "--train",
            train,
            "--dev",
            dev,
            "--threads",
            1,
            "--out",
            Path(scratch, "m"),
        )
        columns = () if pair == "hinglish" else ("--columns", "token,_,label")  # the peer learns no languages
        ours, _ = common.process_cost(*command, *columns)
        labels = args.results / f"pairs/{pair}/dev/sklearn-crfsuite-0.txt"
        theirs, _ = common.process_cost(plain_crfsuite.__file__, train, dev, labels)
        crf, plain = csw_ner.load(Path(scratch, "m")), plain_crfsuite.train(train)
        crf.predict(warm_up), by_crfsuite(plain, warm_up)
        row = [
            pair,
            f"{ours / theirs:.1f}",
            f"{seconds(by_crfsuite, plain, timed) / seconds(crf.predict, timed):.1f}",
            "",
        ]
    if (saved := args.runs / f"pairs/{pair}/dev/transformers-0").exists():
        peer = transformers_peer.Peer(timed, seed=0, threads=1, kept_token_kinds=["handle"])
        peer.model = transformers.AutoModelForTokenClassification.from_pretrained(saved)
        light = csw_ner.load(args.runs / f"pairs/{pair}/light-0")
        light.predict(warm_up), peer.tagged(warm_up[:8])
        row[-1] = f"{seconds(peer.tagged, timed[:400]) / seconds(light.predict, timed[:400]):.0f}"
    rows.append(row)
heading = ["Pair", "`crf`: time from start to finish", "`crf`: tagging speed", "`light`: tagging speed"]
common.report(
    args.results / "pairs/speed.md",
    common.table(heading, rows),
    "Each is a ratio against its peer, from one run: plain sklearn-crfsuite for `crf`, and XLM-R base in "
    "`transformers`, in float32 and in batches sorted by length, for `light`. Start to finish is a new process that "
    f"trains and tags dev. Tagging is of tokens. One of {common.hardware()}.",
)
