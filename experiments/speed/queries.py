"""Time the paper's 471,000 queries, with and without noise, from the list of names to the written file."""

import tempfile
import time
from pathlib import Path

import csw_ner
from csw_ner.queries import NamePool, generate_queries
from experiments import common

QUERIES = 471_000
args = common.start(common.parser(__doc__))

rows = []
with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch) / "queries.conll"
    for scenario in ("comix", "noisycomix"):
        started = time.perf_counter()
        names = NamePool(args.data / "gazetteers/wikidata-names.tsv")
        queries = generate_queries(scenario, names, language="en", entity_languages=["ru"], count=QUERIES)
        csw_ner.write_corpus(out, queries)
        rows.append([scenario, f"{time.perf_counter() - started:.0f}"])
common.report(
    args.results / "queries/speed.md",
    common.table([f"{QUERIES:,} queries", "Seconds"], rows),
    f"English templates and Russian names. One of {common.hardware()}.",
)
