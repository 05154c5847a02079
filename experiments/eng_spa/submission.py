"""A model's labels for eng-spa's test and dev sets, which are committed without their tokens."""

import argparse
from dataclasses import replace

import csw_ner
from csw_ner.submissions import submit
from experiments import common


def write_submission(args: argparse.Namespace, name: str, folder: str = "") -> None:
    """For test, with its record. The model is in --runs, as `folder` or else as `name`."""
    out = args.results / f"eng-spa/{name}.txt"
    submit(args.runs / (folder or name), args.data / "eng-spa/test.conll", out, format="lince")


def write_dev_tags(args: argparse.Namespace, name: str, predicted: common.Sentences) -> common.Sentences:
    csw_ner.write_corpus(args.results / f"eng-spa/dev/{name}.txt", predicted, "lince")
    return predicted


def dev_tags(args: argparse.Namespace, name: str, dev: common.Sentences) -> common.Sentences:
    blocks = (args.results / f"eng-spa/dev/{name}.txt").read_text("utf-8").strip().split("\n\n")
    return [replace(sentence, tags=block.split()) for sentence, block in zip(dev, blocks, strict=True)]
