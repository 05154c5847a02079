"""A recipe's labels for eng-spa's test and dev sets, which are committed without their tokens."""

import argparse
from dataclasses import replace

import csw_ner
from experiments import common


def write_tags(args: argparse.Namespace, name: str, tagger: csw_ner.Tagger, *, test: bool = True) -> common.Sentences:
    """Returns dev as it tagged it."""
    dev = tagger.predict(args.data / "eng-spa/dev.conll")
    csw_ner.write_corpus(args.results / f"eng-spa/dev/{name}.txt", dev, "lince")
    if test:
        csw_ner.write_corpus(
            args.results / f"eng-spa/{name}.txt", tagger.predict(args.data / "eng-spa/test.conll"), "lince"
        )
    return dev


def dev_tags(args: argparse.Namespace, name: str, dev: common.Sentences) -> common.Sentences:
    blocks = (args.results / f"eng-spa/dev/{name}.txt").read_text("utf-8").strip().split("\n\n")
    return [replace(sentence, tags=block.split()) for sentence, block in zip(dev, blocks, strict=True)]
