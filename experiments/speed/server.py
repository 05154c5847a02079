"""`csw-ner serve spanglish` under load from this process, beside the bare tagger. Every answer is checked."""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import csw_ner
from experiments import common

CLIENTS, REQUESTS = 32, 6400

args = common.start(common.parser(__doc__))
texts = (args.data / "unlabelled/spanglish-tweets.txt").read_text("utf-8").split("\n")[:REQUESTS]
tagger = csw_ner.load("spanglish")
expected = {result.text: [entity.text for entity in result.entities] for result in tagger.tag(texts)}


def bare(batch: list[str]) -> float:
    started = time.perf_counter()
    tagger.tag(batch)
    return time.perf_counter() - started


def client(batches: list[list[str]]) -> list[float]:
    connection, waits = http.client.HTTPConnection("127.0.0.1", port), []
    for batch in batches:
        started = time.perf_counter()
        connection.request("POST", "/tag", json.dumps({"texts": batch}).encode(), {"Content-Type": "application/json"})
        results = json.load(connection.getresponse())["results"]
        waits.append(time.perf_counter() - started)
        if [[entity["text"] for entity in result["entities"]] for result in results] != [expected[t] for t in batch]:
            raise SystemExit(f"The answer to {batch} is not its own.")
    return waits


def served(batches: list[list[str]]) -> list[float]:
    with ThreadPoolExecutor(CLIENTS) as pool:
        return [wait for waits in pool.map(client, (batches[n::CLIENTS] for n in range(CLIENTS))) for wait in waits]


rows = []
with subprocess.Popen(
    [sys.executable, "-m", "csw_ner", "serve", "spanglish", "--port", "0"], stderr=subprocess.PIPE
) as server:
    try:
        port = int(re.search(rb":(\d+)/", server.stderr.readline())[1])
        for size in (1, 20):
            batches = [texts[start : start + size] for start in range(0, len(texts), size)]
            for name, run in {
                "the bare tagger": lambda some: list(map(bare, some)),
                f"{CLIENTS} clients": served,
            }.items():
                started = time.perf_counter()
                waits = run(batches)
                rate = len(batches) / (time.perf_counter() - started)
                rows.append(
                    [name, size, f"{rate:,.0f}", f"{rate * size:,.0f}", f"{1000 * np.percentile(waits, 95):.1f}"]
                )
    finally:
        server.terminate()
common.report(
    args.results / "speed/server.md",
    common.table(["", "Tweets in a request", "Requests/s", "Tweets/s", "p95, ms"], rows),
    f"{len(texts):,} tweets. The bare tagger has one call at a time, so its p95 holds no queueing. "
    f"The clients share the server's {common.hardware()}.",
)
