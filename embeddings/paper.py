"""Build the English-Spanish table from the 2018 paper's own two files."""

import argparse
from pathlib import Path

import csw_ner
from csw_ner.resources.cache import cache_folder

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("twitter", type=Path, help="Godin's word2vec_twitter_model.bin")
options.add_argument("out", nargs="?", type=Path, default=cache_folder() / "eng-spa-vectors")
options.add_argument("--spanish", type=Path, help="a copy of wiki.es.vec, which is fetched otherwise")
options.add_argument("--rows", type=int, default=500_000, help="words to keep of each file")
args = options.parse_args()

spanish = csw_ner.load_vectors(args.spanish or csw_ner.fetch("fasttext-es"), rows=args.rows)
english = csw_ner.reduce_vectors(csw_ner.load_vectors(args.twitter, rows=args.rows), spanish.width)
alignment = csw_ner.align_vectors(spanish, english)
alignment.vectors.save(args.out, force=True)
print(f"Saved {args.out}. Precision@1 on {alignment.held_out:,} held-out words: {alignment.precision_at_1:.3f}")
