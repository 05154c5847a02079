"""The peer on a language pair: XLM-R base, fine-tuned by the `Trainer` of `transformers`, with no choice made on dev.

As is usual for tweets, a link becomes `http`. It needs the extra `torch`, and `accelerate`. The model goes to --runs.
Its labels for dev, and the processor time that training took, go to --results.
"""

import json
import time

import csw_ner
from experiments import common, transformers_peer

options = common.parser(__doc__)
options.add_argument("pair")
options.add_argument("--seed", type=int, default=0)
args = common.start(options)
train, dev = (csw_ner.read_corpus(args.data / f"pairs/{args.pair}/{part}.conll") for part in ("train", "dev"))

started = time.process_time()
peer = transformers_peer.Peer(train, seed=args.seed, threads=args.threads, kept_token_kinds=["handle"])
peer.train(args.runs / "scratch", epochs=4, batch_size=16)
seconds = time.process_time() - started

name = f"{args.pair}/dev/transformers-{args.seed}"
peer.save(args.runs / "pairs" / name)
csw_ner.write_corpus(args.results / f"pairs/{name}.txt", peer.tagged(dev), "lince")
(args.results / f"pairs/{name}.json").write_text(json.dumps({"processor_seconds": round(seconds)}) + "\n")
