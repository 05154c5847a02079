"""Train the same random points of `auto` on three corpora, for portfolio.py. None is among the language pairs."""

import argparse
from collections.abc import Iterator

import numpy as np
from hyperopt.pyll.stochastic import sample

import csw_ner
from csw_ner.search import load_space, run_search
from experiments import common

TRIALS = {"crf": 10, "gated": 16}


def corpora(args: argparse.Namespace) -> Iterator[tuple[str, common.Sentences, common.Sentences]]:
    """Yield each name, with about 22,000 words to train on, which is what users tend to bring, and its dev set."""

    def half_with_entities(tweets: common.Sentences, count: int) -> common.Sentences:
        return [*[t for t in tweets if t.spans()][:count], *[t for t in tweets if not t.spans()][:count]]

    def read(name: str) -> common.Sentences:
        return csw_ner.read_corpus(args.data / f"{name}.conll")

    yield "eng-spa", half_with_entities(read("eng-spa/train"), 850), half_with_entities(read("eng-spa/dev"), 500)
    yield "WNUT-17", half_with_entities(read("wnut17/wnut17train"), 2000)[:1200], read("wnut17/emerging.dev")
    yield "MultiCoNER", read("multiconer/es_train")[:1300], read("multiconer/es_dev")


if __name__ == "__main__":
    args = common.start(common.parser(__doc__))
    for name, train, dev in corpora(args):
        for (kind, trials), space in zip(TRIALS.items(), load_space("auto")["kind"].inputs()[1:]):
            options = {"algorithm": "random", "prune": False, "jobs": args.jobs, "threads": args.threads}
            # Not a built-in recipe's own values, which were chosen on the language pairs.
            start = csw_ner.load_recipe("crf", sample(space, np.random.default_rng(0)))
            run_search(start, train, dev, space, trials=trials, out=args.runs / f"library/{name}/{kind}", **options)
