"""Build the English-Spanish table from spaCy's vectors, which stand in for the paper's."""

import argparse
from pathlib import Path

import csw_ner
from csw_ner.resources.cache import cache_folder

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("out", nargs="?", type=Path, default=cache_folder() / "eng-spa-vectors")
options.add_argument("--spanish", type=Path, help="a spaCy model's folder or wheel, in place of es_core_news_md")
options.add_argument("--english", type=Path, help="a spaCy model's folder or wheel, in place of en_core_web_lg")
args = options.parse_args()

spanish = csw_ner.load_vectors(args.spanish or csw_ner.fetch("es_core_news_md"))
english = csw_ner.load_vectors(args.english or csw_ner.fetch("en_core_web_lg"))
alignment = csw_ner.align_vectors(spanish, english)
alignment.vectors.save(args.out, force=True)
print(f"Saved {args.out}. Precision@1 on {alignment.held_out:,} held-out words: {alignment.precision_at_1:.3f}")
