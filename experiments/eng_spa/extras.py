"""What an eng-spa model can be given beside the training tweets."""

import argparse
from pathlib import Path

import csw_ner
from experiments.common import Sentences
from experiments.spanglish import open_data


def public_gazetteers(args: argparse.Namespace) -> Path:
    """An index of the lists that `spanglish` has. None was built from a benchmark."""
    csw_ner.Gazetteer(open_data.names(args.data)).save(place := args.runs / "open-lists", force=True)
    return place


def untyped_names(args: argparse.Namespace) -> Sentences:
    """Other tweets of the collection, in which a language id marks the names."""
    return csw_ner.read_corpus(args.data / "eng-spa/language_ids.conll", name_id="ne")


def open_encoder(args: argparse.Namespace) -> Path:
    """XLM-R as the open corpora left it, in the teacher of `spanglish`."""
    teacher = csw_ner.load(args.runs / "spanglish/teacher-float32")
    csw_ner.export(teacher.member(1), place := args.runs / "open-encoder", format="transformers", force=True)
    return place
