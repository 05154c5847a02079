"""The ordinary thing: XLM-R base, fine-tuned on all the tweets by the `Trainer` of `transformers`.

As is usual for tweets, a link becomes `http` and a handle `@user`. It needs the extra `torch`, and `accelerate`.
The model goes to --runs, and its labels for dev to --results.
"""

import transformers

import csw_ner
from experiments import common, transformers_peer

options = common.parser(__doc__)
options.add_argument("--epochs", type=int, default=3)
options.add_argument("--bfloat16", action="store_true", help="mixed precision, where the processor has it")
args = common.start(options)
train, dev = common.eng_spa(args, "train", "dev")
peer = transformers_peer.Peer(train, seed=0, threads=args.threads)


class KeepBestEpoch(transformers.TrainerCallback):
    """As our recipes do."""

    best_f1 = -1.0

    def on_epoch_end(self, *_: object, **__: object) -> None:
        peer.use_whole_table()
        predicted = peer.tagged(dev)
        f1 = csw_ner.score(dev, predicted).f1
        print(f"Dev F1: {common.percent(f1)}", flush=True)
        if f1 > self.best_f1:
            self.best_f1 = f1
            peer.save(args.runs / "transformers")
            csw_ner.write_corpus(args.results / "eng-spa/dev/transformers.txt", predicted, "lince")
        peer.use_short_table()


peer.train(
    args.runs / "transformers", epochs=args.epochs, batch_size=32, bfloat16=args.bfloat16, callbacks=[KeepBestEpoch()]
)
