"""Measure an index of five million names: its size, the time to open it, and matching against a Python set."""

import time
from collections.abc import Iterator

import numpy as np

import csw_ner
from csw_ner.resources.gazetteer.keys import name_key, token_key
from csw_ner.resources.gazetteer.lists import read_names
from experiments import common

options = common.parser(__doc__)
options.add_argument("--names", type=int, default=5_000_000)
args = common.start(options)
real = list(read_names(args.data / "gazetteers/wikidata-names.tsv"))


def names() -> Iterator[tuple[str, str]]:
    """The real list, then the first word of one name joined to the whole of another."""
    yield from ((name.text, name.type) for name in real)
    pairs = np.random.default_rng(0).integers(len(real), size=(args.names, 2))
    yield from ((f"{real[a].text.split()[0]} {real[b].text}", real[b].type) for a, b in zip(*pairs.T.tolist()))


index = args.runs / f"index-{args.names}"
csw_ner.Gazetteer(names()).save(index, force=True)

sentences = [s.tokens for s in csw_ner.read_corpus(args.data / "multiconer/en_train.conll")]
started = time.perf_counter()
gazetteer = csw_ner.load_gazetteer(index)
opening = time.perf_counter() - started
keys = {name_key(name.text) for name in real}


def with_a_set(tokens: tuple[str, ...]) -> list[tuple[int, int]]:
    words = list(map(token_key, tokens))
    spans = ((start, end) for start in range(len(words)) for end in range(start + 1, min(start + 8, len(words)) + 1))
    return [(start, end) for start, end in spans if "".join(words[start:end]) in keys]


speeds = []
for match in (gazetteer.longest_matches, with_a_set):
    token_key.cache_clear()
    started = time.perf_counter()
    for tokens in sentences:
        match(tokens)
    speeds.append(sum(map(len, sentences)) / (time.perf_counter() - started))

rows = [
    ["Distinct names", f"{len(gazetteer):,}"],
    ["Size on disk, MB", f"{sum(file.stat().st_size for file in index.iterdir()) / 1e6:.0f}"],
    ["Opening, with its hashes checked, s", f"{opening:.2f}"],
    ["Longest matching, tokens/s", f"{speeds[0]:,.0f}"],
    ["Times as fast as trying spans of up to 8 words in a set", f"{speeds[0] / speeds[1]:.1f}"],
]
common.report(
    args.results / "gazetteer.md",
    common.table(["Index", ""], rows),
    f"Matching is of MultiCoNER's en_train. The set holds the {len(keys):,} real names only. {common.hardware()}.",
)
