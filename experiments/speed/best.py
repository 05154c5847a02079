"""What `best` costs beside XLM-R base in plain `transformers`: the time to train, and the time to the first answer.

Both train on a sample of the tweets, at the same time, each on a core of its own and with an empty cache. The first
answer is that of the models that eng_spa/best.py and eng_spa/xlmr.py left in --runs. It needs Linux and GNU time.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import csw_ner
from csw_ner.files.code_hashes import PACKAGE
from csw_ner.model.cascading import quick_opinion
from csw_ner.resources.cache import cache_folder
from csw_ner.tagging.tagger import model_of
from experiments import common
from experiments.eng_spa import extras

PEER_ANSWER = """
import sys, torch
from transformers import AutoModelForTokenClassification, AutoTokenizer
tokenizer, model = (kind.from_pretrained(sys.argv[1]) for kind in (AutoTokenizer, AutoModelForTokenClassification))
with torch.inference_mode():
    print(model(**tokenizer(input(), return_tensors="pt")).logits.argmax(-1))
"""
SIDES = ("best", "transformers")

options = common.parser(__doc__)
options.add_argument("--one-in", type=int, default=20, help="train on one tweet in this many")
options.add_argument("--rounds", type=int, default=5, help="of the first answer")
options.add_argument("--only", choices=["training", "first-answer"])
options.add_argument("--side", choices=SIDES, help="train one side, and print its seconds")
args = common.start(options)
train, dev = (part[:: args.one_in] for part in common.eng_spa(args, "train", "dev"))


def train_one_side(scratch: Path) -> None:
    """Train as the scripts of eng_spa/ do. With `min_steps` off, the sample gets the passes that all the tweets do."""
    if args.side == "best":
        keys = {"members.min_steps": 0, "resources.gazetteers": [args.runs / extras.PUBLIC_LISTS]}
        csw_ner.train("best", train, dev, overrides=keys, out=scratch / "best")
    else:
        from experiments.transformers_peer import Peer

        peer = Peer(train, seed=0, threads=1)
        peer.train(scratch / "transformers", epochs=3, batch_size=32)
        peer.tagged(dev)
        peer.save(scratch / "transformers")


def training() -> None:
    extras.public_gazetteers(args)
    with tempfile.TemporaryDirectory(dir=args.runs) as cache:
        for resource in cache_folder().iterdir():
            if resource.name != "derived":
                Path(cache, resource.name).symlink_to(resource)
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--threads", "1", "--side"]
        running = [
            subprocess.Popen(
                ["taskset", "-c", str(core), *command, side],
                stdout=subprocess.PIPE,
                env=os.environ | {"CSW_NER_CACHE": cache},
            )
            for core, side in enumerate(SIDES)
        ]
        ours, theirs = (json.loads(process.communicate()[0].splitlines()[-1]) for process in running)
    common.report(
        args.results / "speed/best-training.md",
        common.table(
            ["", "`best`", "`transformers`", "Ratio"],
            [["Seconds to train", f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"]],
        ),
        f"One run on {len(train):,} tweets, a core each, in float32. Both train all twelve layers for three "
        "epochs, as they did for their F1. On a sample, starting up and saving "
        f"weigh more than on all the tweets. {common.hardware()}.",
    )


def first_answer() -> None:
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip has done for the peer
    csw_ner.export(args.runs / "xlmr", peer := args.runs / "xlmr-for-transformers", format="transformers", force=True)
    # The tweet that the gated networks doubt most, so that XLM-R has to start too.
    model = model_of(csw_ner.load(args.runs / "best"))
    inputs = model.prepare(dev)
    stages = [member.word_stages(inputs, ["emissions"]) for member in model.members[1:]]
    _, doubts = quick_opinion(model.members, model.decoder, stages, inputs.lengths)
    tweet = " ".join(dev[doubts.argmax()].tokens) + "\n"
    commands = {
        "`transformers`": ("-c", PEER_ANSWER, peer),
        **{f"`{name}`": ("-m", "csw_ner", "tag", args.runs / name) for name in ("best", "best-int8", "xlmr")},
    }
    rounds = [[common.process_cost(*command, stdin=tweet) for command in commands.values()] for _ in range(args.rounds)]
    costs = [list(map(median, zip(*own))) for own in zip(*rounds)]
    rows = [
        [n, f"{s:.1f}", f"{s / costs[0][0]:.2f}", f"{megabytes:,.0f}"] for n, (s, megabytes) in zip(commands, costs)
    ]
    common.report(
        args.results / "speed/first-answer.md",
        common.table(["", "Seconds", "As a share of the peer's", "Peak MB"], rows),
        "From the start of a process to its exit after one tweet, which XLM-R reads. The files are in the page cache, "
        "and both sides have their bytecode. "
        f"Medians of {args.rounds} rounds, taken in turns. {common.hardware()}.",
    )


if args.side:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(dir=args.runs) as folder:
        train_one_side(Path(folder))
    print(time.perf_counter() - started)
else:
    for name, measure in {"training": training, "first-answer": first_answer}.items():
        if args.only in (name, None):
            measure()
