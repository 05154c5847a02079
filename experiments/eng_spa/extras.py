"""What an eng-spa model can be given beside the training tweets."""

import argparse
from pathlib import Path

import csw_ner
from experiments.common import Sentences
from experiments.spanglish import open_data

PUBLIC_LISTS = "open-lists"


def public_gazetteers(args: argparse.Namespace) -> Path:
    """An index of the lists that `spanglish` has, less its popular names. None comes from a benchmark."""
    csw_ner.Gazetteer(open_data.names(args.data, popular=False)).save(args.runs / PUBLIC_LISTS, force=True)
    return args.runs / PUBLIC_LISTS


def untyped_names(args: argparse.Namespace) -> Sentences:
    """Other tweets of the collection, in which a language id marks the names."""
    return csw_ner.read_corpus(args.data / "eng-spa/language_ids.conll", name_id="ne")


def spanglish_tweets(args: argparse.Namespace) -> Path:
    """Unlabelled, and with none of dev or test."""
    return args.data / "unlabelled/spanglish-tweets.txt"
