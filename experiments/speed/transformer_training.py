"""Time the steps of both ports of `xlmr` against plain `transformers`, each in a fresh process, on an idle machine.

All train in float32 with Adam and clipping, on the same tweets, with the embeddings frozen. The peer's batches are
sorted by length, and hold as many subwords as ours.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import csw_ner
from csw_ner.networks.batching import plan_batches
from csw_ner.networks.schedule import Hooks
from experiments import common

ENCODERS = {
    "MiniLM": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "XLM-R base": "FacebookAI/xlm-roberta-base",
}

options = common.parser(__doc__)
options.add_argument("--tweets", type=int, default=400)
options.add_argument("--side", choices=["transformers", "keras", "torch"], help="measure one side and print JSON")
options.add_argument("--encoders", nargs="+", choices=ENCODERS, default=list(ENCODERS))
args = common.start(options)
tweets = common.eng_spa(args, "train")[0][: args.tweets]
step_ends: list[float] = []
step_peaks: list[float] = []


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def note_step(*_arguments: object) -> None:
    step_ends.append(time.perf_counter())
    step_peaks.append(peak())


def ours(framework: str) -> None:
    """Train as the command does: with dev data, checkpoints and saving."""
    Hooks.end_step = note_step
    keys = {"encoder": ENCODERS[args.encoders[0]], "framework": framework, "epochs": 1, "min_steps": 0}
    overrides = {f"members.{key}": value for key, value in keys.items()}
    with tempfile.TemporaryDirectory() as scratch:
        csw_ner.train("xlmr", tweets, common.eng_spa(args, "dev")[0][:50], overrides=overrides, out=f"{scratch}/model")


def plain() -> None:
    import torch
    import transformers

    if args.threads:
        torch.set_num_threads(args.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODERS[args.encoders[0]])
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        ENCODERS[args.encoders[0]], num_labels=19
    ).train()
    model.base_model.embeddings.requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, 5e-5, fused=True)
    ids = sorted(tokenizer([list(tweet.tokens) for tweet in tweets], is_split_into_words=True)["input_ids"], key=len)
    sizes = np.array(list(map(len, ids)))
    batches = plan_batches(sizes, csw_ner.load_recipe("xlmr").members[0].batch_size)
    for number in np.random.default_rng(0).permutation(len(batches)):
        batch = tokenizer.pad({"input_ids": [ids[index] for index in batches[number]]}, return_tensors="pt")
        model(**batch, labels=batch["input_ids"] % 19).loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 5.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        note_step()


SIDES = {"transformers": plain, "keras": partial(ours, "keras"), "torch": partial(ours, "torch")}
if args.side:
    started = time.perf_counter()
    SIDES[args.side]()
    print(json.dumps([np.mean(np.diff(step_ends)[1:]), step_ends[0] - started, step_peaks[-1], peak()]))
    raise SystemExit

rows = []
for encoder in args.encoders:
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--encoders", encoder, "--side"]
    found = {side: json.loads(subprocess.check_output([*command, side])) for side in SIDES}
    rows += [[f"{encoder}, `{side}`", *(f"{value:.2f}" for value in own)] for side, own in found.items()]
    shares = (f"{a / b:.2f}" for a, b in zip(found["keras"], found["transformers"]))
    rows.append(["`keras` as a share of `transformers`", *shares])
common.report(
    args.results / "speed/transformer-training.md",
    common.table(["", "Seconds a step", "Seconds to the end of the first", "Peak GB of the steps", "Of the run"], rows),
    f"One pass over {len(tweets)} tweets in float32, with the embeddings frozen, each in its own process. `keras` and "
    "`torch` are the two ports of `xlmr`. They have a CRF, and also score, checkpoint and save, and the peer does not. "
    f"The first step includes importing the framework and loading the encoder. {common.hardware()}.",
)
