"""What the scripts share: their options, the eng-spa files, and how a result is written."""

import argparse
import logging
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

import csw_ner
from csw_ner.benchmark import Benchmark, run_benchmark

Sentences = list[csw_ner.Sentence]
Item = TypeVar("Item")
PAIRS = ("gua-spa", "hinglish", "narabizi")


def parser(description: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("data", type=Path, help="the data folder, laid out as in experiments/README.md")
    options.add_argument("--runs", type=Path, default=Path("runs"), help="where models and checkpoints go")
    options.add_argument("--results", type=Path, default=Path(__file__).parent / "results", help="where tables go")
    options.add_argument("--threads", type=int)
    options.add_argument("--jobs", type=int, default=1, help="how many runs of a benchmark go at once")
    return options


def start(options: argparse.ArgumentParser, *, small_networks: bool = False) -> argparse.Namespace:
    args = options.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("csw_ner").setLevel(logging.INFO)
    csw_ner.configure(threads=args.threads, small_networks=small_networks)
    return args


def eng_spa(args: argparse.Namespace, *parts: str) -> list[Sentences]:
    return [csw_ner.read_corpus(args.data / f"eng-spa/{part}.conll") for part in parts]


def shuffled(items: Sequence[Item], rng: np.random.Generator) -> list[Item]:
    return [items[index] for index in rng.permutation(len(items))]


def benchmark(args: argparse.Namespace, name: str, *arguments: object, note: str = "", **options: object) -> Benchmark:
    """Run it, or go on with it, in --runs, and publish its first table with the method."""
    out = args.runs / name
    found = run_benchmark(*arguments, out=out, jobs=args.jobs, threads=args.threads, **options)
    overall = (out / "results.md").read_text("utf-8").split("\n\n")[0]
    report(args.results / f"{name}.md", overall, f"{found.method} {note}".strip())
    return found


def publish(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder)


def report(path: Path, *paragraphs: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
    print(*paragraphs, sep="\n\n")


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown. A float is a share, and is shown as a percentage."""
    lines = [heading, ["---", *["--:"] * (len(heading) - 1)], *rows]
    return "\n".join(
        f"| {' | '.join(percent(c) if isinstance(c, float) else str(c) for c in line)} |" for line in lines
    )


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def by_type(scores: csw_ner.Scores) -> str:
    rows = {**scores.types, "Overall": scores}
    return table(
        ["Type", "Precision", "Recall", "F1"], ([name, s.precision, s.recall, s.f1] for name, s in rows.items())
    )


def gap(gold: Sentences, ours: Sentences, theirs: Sentences) -> str:
    """The difference in F1, with its 95% paired interval."""
    found = csw_ner.compare(gold, ours, theirs)
    low, high = (f"{100 * bound:+.1f}" for bound in found.interval)
    return f"{100 * found.difference:+.1f} ({low} to {high}, p = {found.p_value:.2g})"


def names_in(sentences: Sentences) -> csw_ner.Gazetteer:
    return csw_ner.Gazetteer((" ".join(s.mention(span)), span.label) for s in sentences for span in s.spans())


def f1_by_listing(
    gold: Sentences, systems: Iterable[Sentences], names: csw_ner.Gazetteer, *, listed: bool
) -> list[object]:
    """How many gold mentions are among the names under any type, or are not, and each system's F1 on such mentions."""

    def mentions(sentences: Sentences) -> set[tuple[int, csw_ner.Span]]:
        found = ((number, s, span) for number, s in enumerate(sentences) for span in s.spans())
        return {(number, span) for number, s, span in found if bool(names.types_of(s.mention(span))) == listed}

    right = mentions(gold)
    return [len(right), *(2 * len(right & found) / (len(right) + len(found)) for found in map(mentions, systems))]


def megabytes(folder: Path) -> str:
    return f"{sum(file.stat().st_size for file in folder.rglob('*') if file.is_file()) / 1e6:,.0f}"


def process_cost(*arguments: object, stdin: str = "") -> tuple[float, float]:
    """The seconds and peak megabytes of a new Python process.

    It needs GNU time. Linux starts a child's peak at the size of its parent, so this process cannot measure it.
    """
    command = ["/usr/bin/time", "-f", "%M", sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1000


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    named = re.search(r"model name\s*: (.*)", info)
    units = [unit for unit in ("avx2", "avx512_vnni", "avx512_bf16", "amx_bf16") if unit in info.split()]
    return f"{os.cpu_count()} cores of {named[1] if named else platform.processor()} ({', '.join(units)})"
