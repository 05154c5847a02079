"""What an eng-spa model can be given beside the training tweets."""

import argparse
from pathlib import Path

import csw_ner
from experiments.common import Sentences
from experiments.spanglish import open_data


def public_gazetteers(args: argparse.Namespace, *, popular: bool = False) -> Path:
    """An index of the lists that `spanglish` has, with or without its popular names. None comes from a benchmark."""
    place = args.runs / ("open-lists-and-popular" if popular else "open-lists")
    csw_ner.Gazetteer(open_data.names(args.data, popular=popular)).save(place, force=True)
    return place


def untyped_names(args: argparse.Namespace) -> Sentences:
    """Other tweets of the collection, in which a language id marks the names."""
    return csw_ner.read_corpus(args.data / "eng-spa/language_ids.conll", name_id="ne")


def spanglish_tweets(args: argparse.Namespace) -> Path:
    """Unlabelled, and with none of dev or test."""
    return args.data / "unlabelled/spanglish-tweets.txt"


def more_text(args: argparse.Namespace) -> dict[str, object]:
    """Keys of `best`, for transformers that see more of the entity-free tweets and have less noise in their lists.

    XLM-R base also continues its pretraining on the unlabelled Spanglish, and the lists have the popular names.
    """
    both = {"epochs": 3, "keep": "last", "hide_matches": 0.1, "add_true_matches": 0.05, "add_false_matches": 0.02}
    return {
        "resources.gazetteers": [public_gazetteers(args, popular=True)],
        "pretraining.text": [spanglish_tweets(args)],
        "members.0.entity_free_share": 0.4,
        "members.4.entity_free_share": 0.1,
        "members.4.pretraining_epochs": 0,
        **{f"members.{number}.{key}": value for number in (0, 4) for key, value in both.items()},
    }
