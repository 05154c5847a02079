"""Build the English-Spanish table from spaCy's vectors, which stand in for the paper's."""

import argparse
import subprocess
from pathlib import Path

import csw_ner
from csw_ner.storage.cache import cache_folder

options = argparse.ArgumentParser(description=__doc__)
options.add_argument("out", nargs="?", type=Path, default=cache_folder() / "eng-spa-vectors")
options.add_argument("--spanish", type=Path, help="a spaCy model's folder, in place of es_core_news_md")
options.add_argument("--english", type=Path, help="a spaCy model's folder, in place of en_core_web_lg")
args = options.parse_args()


def installed(model: str) -> Path:
    place = cache_folder() / model
    if not (place / model).exists():
        command = ["micromamba", "create", "-y", "-p", place, "--no-deps", "-c", "conda-forge", f"spacy-model-{model}"]
        subprocess.run(command, check=True)
    return place / model


spanish = csw_ner.load_vectors(args.spanish or installed("es_core_news_md"))
english = csw_ner.load_vectors(args.english or installed("en_core_web_lg"))
alignment = csw_ner.align_vectors(spanish, english)
alignment.vectors.save(args.out, force=True)
print(f"Saved {args.out}. Precision@1 on {alignment.held_out:,} held-out words: {alignment.precision_at_1:.3f}")
