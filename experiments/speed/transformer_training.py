"""Time the training steps of `xlmr` against plain `transformers`, each in a fresh process, on an idle machine.

Both train in float32 with Adam and clipping, on the same tweets, with the embeddings frozen. The peer's batches are
sorted by length, and hold as many subwords as ours.
"""

import json
import resource
import subprocess
import sys
import time

import numpy as np

import csw_ner
from csw_ner.networks.batching import plan_batches
from experiments import common

ENCODERS = {
    "MiniLM": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "XLM-R base": "FacebookAI/xlm-roberta-base",
}

options = common.parser(__doc__)
options.add_argument("--tweets", type=int, default=400)
options.add_argument("--side", choices=["transformers", "csw_ner"], help="measure one side and print JSON")
options.add_argument("--encoder", choices=ENCODERS, default="MiniLM")
args = common.start(options)
tweets = common.eng_spa(args, "train")[0][: args.tweets]
step_ends: list[float] = []


def ours() -> None:
    from csw_ner.runtime import start_tensorflow

    start_tensorflow()
    import keras

    keys = {"encoder": ENCODERS[args.encoder], "stage_one_epochs": 0, "epochs": 1, "min_steps": 0}
    clock = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _batch, logs: step_ends.append(time.perf_counter())
    )
    csw_ner.train("xlmr", tweets, overrides={f"members.{key}": value for key, value in keys.items()}, callbacks=[clock])


def plain() -> None:
    import torch
    import transformers

    if args.threads:
        torch.set_num_threads(args.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODERS[args.encoder])
    model = transformers.AutoModelForTokenClassification.from_pretrained(ENCODERS[args.encoder], num_labels=19).train()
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
        step_ends.append(time.perf_counter())


if args.side:
    started = time.perf_counter()
    {"csw_ner": ours, "transformers": plain}[args.side]()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(json.dumps([np.mean(np.diff(step_ends)[1:]), step_ends[0] - started, peak]))
    raise SystemExit

rows = []
for encoder in ENCODERS:
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--encoder", encoder, "--side"]
    found = {side: json.loads(subprocess.check_output([*command, side])) for side in ("transformers", "csw_ner")}
    rows += [[f"{encoder}, `{side}`", *(f"{value:.2f}" for value in own)] for side, own in found.items()]
    rows.append(["ours, as a share", *(f"{a / b:.2f}" for a, b in zip(found["csw_ner"], found["transformers"]))])
common.report(
    args.results / "speed/transformer-training.md",
    common.table(["", "Seconds a step", "Seconds to the end of the first", "Peak GB"], rows),
    f"One pass over {len(tweets)} tweets in float32, with the embeddings frozen. The first step includes importing the "
    f"framework and loading the encoder. Ours has a CRF, and the peer none. {common.hardware()}.",
)
