"""Planning a benchmark's runs, and running those that have not finished."""

import logging
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import as_completed
from itertools import product
from pathlib import Path
from typing import Any

from csw_ner.benchmark.reports import write_reports
from csw_ner.benchmark.results import Benchmark, Predictions, summarize
from csw_ner.benchmark.runs import Run, finished_runs
from csw_ner.corpus.folds import Split, split_folds
from csw_ner.corpus.overlap import check_overlap, count_overlap
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat
from csw_ner.files.protection import protecting_inputs
from csw_ner.gazetteer.lists import GazetteerSource, as_sources, load_gazetteer
from csw_ner.runs.log import claim_folder
from csw_ner.runs.pool import Outcome, Setup
from csw_ner.runs.scheduling import scheduler
from csw_ner.runtime import Device, threads_for_each
from csw_ner.training.job import Job, labelled_sentences
from csw_ner.training.start import Start

logger = logging.getLogger(__name__)

BENCHMARK_FORMAT = FolderFormat(
    "benchmark",
    version=2,
    unlisted=(
        "results.md",
        "results.tex",
        "results.csv",
        "results.json",
        "plot.png",
        "runs.jsonl",
        "runs/" + "[0-9a-f]" * 24 + ".json",
        "runs/*.checkpoints/**/*",
    ),
)


@protecting_inputs()
def run_benchmark(
    systems: Mapping[str, Start] | Sequence[StrPath],
    train: Corpus,
    dev: Corpus | None = None,
    *,
    test: Corpus | None = None,
    seeds: int | None = None,
    folds: int | None = None,
    first_seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    more_data: Mapping[str, Corpus] | None = None,
    out: StrPath | None = None,
    force: bool = False,
    jobs: int = 1,
    spark: str | None = None,
    device: Device = "auto",
    threads: int | None = None,
) -> Benchmark:
    """Train several systems over seeds or folds, each run in a process of its own, and compare them with the first.

    Args:
        systems: Recipes, or models to fine-tune: by a name of your choice, or as a list of their own names.
        train: The labelled corpus to train on.
        dev: Another, to choose epochs and biases on. With no `test` and no `folds`, it is scored too.
        test: The labelled corpus to score.
        seeds: How many. By default 3, or 1 with `folds`.
        folds: Cross-validate: score each of this many parts of `train`, having trained on the rest.
        first_seed: The seeds count up from it.
        overrides: Values for dotted recipe keys, in every system.
        gazetteer: Lists of names, beside each recipe's own.
        more_data: For some systems, by name, a corpus that they train on beside `train`.
        out: A folder for the tables, the plot and the finished runs, from which the same call resumes.
        force: Discard the runs that `out` holds.
        jobs: How many runs go at once.
        spark: The URL of a Spark master to run them on.
        device: Where TensorFlow runs.
        threads: For each run. By default, its share of this machine's cores.

    Returns:
        Each system's scores.

    Example:
        run_benchmark(["small", "spanglish"], "train.conll", "dev.conll", seeds=3).systems["spanglish"].interval
    """
    seeds = (1 if folds else 3) if seeds is None else seeds
    if seeds < 1 or jobs < 1 or (folds is not None and folds < 2):
        raise InputError("A benchmark needs at least one seed and one job, and at least two folds if it has any.")
    sentences, chosen_on = labelled_sentences(train, "training"), None if dev is None else as_sentences(dev)
    splits = _splits(sentences, chosen_on, test, folds)
    names, withheld = load_gazetteer(*as_sources(gazetteer)), [s for _, scored in splits for s in scored]
    starts, keys = _by_name(systems), {**(overrides or {}), "seed": first_seed}
    if unknown := sorted(set(more_data or ()) - set(starts)):
        raise InputError(f"more_data names '{unknown[0]}', which is not a system. {did_you_mean(unknown[0], starts)}")
    more = {name: as_sentences((more_data or {}).get(name, ())) for name in starts}
    checked = {
        name: Job.check(start, [*sentences, *more[name]], chosen_on, keys, names, None, withheld)
        for name, start in starts.items()
    }
    overlaps = {name: sum(count_overlap([*rest, *more[name]], held) for rest, held in splits) for name in starts}
    # A benchmark that an earlier release began may go on, whatever its overlap.
    is_new = out is None or force or not BENCHMARK_FORMAT.is_older_at(Path(out))
    check_overlap(max(overlaps.values()), len(withheld), "scored", may_refuse=is_new)
    if chosen_on and (folds or test is not None):
        in_train = max(count_overlap(job.train, chosen_on) for job in checked.values())
        check_overlap(in_train, len(chosen_on), "dev", may_refuse=is_new)
    for job in checked.values():
        job.check_unseen(sentences if folds else withheld)
    is_on_dev = 2 * count_overlap(chosen_on or (), withheld) > len(withheld)
    with (
        tempfile.TemporaryDirectory() as scratch,
        claim_folder(BENCHMARK_FORMAT, out or Path(scratch, "benchmark"), {}, force=force) as folder,
    ):
        plan: dict[str, list[Run]] = {name: [] for name in checked}
        for name, seed, (fold, (rest, held)) in product(
            checked, range(first_seed, first_seed + seeds), enumerate(splits)
        ):
            title = f"{name}, seed {seed}" + (f", fold {fold}" if folds else "")
            plan[name].append(Run(title, checked[name], seed, [*rest, *more[name]], held, folder))
        done = _finish([run for runs in plan.values() for run in runs], jobs, spark, device, threads)
        tagged = {name: [Predictions.of(run.scored, done[run.key]) for run in runs] for name, runs in plan.items()}
        benchmark = summarize(tagged, overlaps, folds, _method(seeds, folds, is_on_dev, max(overlaps.values())))
        if out is not None:
            write_reports(benchmark, folder)
    return benchmark


def _by_name(systems: Mapping[str, Start] | Sequence[StrPath]) -> Mapping[str, Start]:
    listed = [systems] if isinstance(systems, str | Path) else systems
    named = listed if isinstance(listed, Mapping) else {str(name): name for name in listed}
    if not named or len(named) < len(listed):
        raise InputError("A benchmark needs at least one system, and a different name for each.")
    return named


def _splits(
    train: Sequence[Sentence], dev: Sequence[Sentence] | None, test: Corpus | None, folds: int | None
) -> list[Split]:
    if folds is None:
        if (scored := dev if test is None else test) is None:
            raise InputError("There is nothing to score the runs on. Give --test, --dev or --folds.")
        return [(train, labelled_sentences(scored, "dev" if test is None else "test"))]
    if test is not None:
        raise InputError("--folds scores parts of the training data, so it cannot be given with --test.")
    return split_folds(train, folds)


def _finish(
    runs: Sequence[Run], jobs: int, spark: str | None, device: Device, threads: int | None
) -> dict[str, Outcome]:
    """Each run's outcome, by its key."""
    done = finished_runs(runs)
    waiting = {run.key: run for run in runs if run.key not in done}.values()
    logger.info("%d of %d runs are still to be trained", len(waiting), len(runs))
    threads = threads_for_each(threads, jobs, spark)
    with scheduler(None, jobs, spark) as submit:
        started = {submit(run.train_and_tag, Setup(device, threads, run.job.recipe.is_small)): run for run in waiting}
        for future in as_completed(started):
            run, outcome = started[future], future.result()
            if outcome["status"] != "ok":
                raise InputError(f"The run {run.name} failed: {outcome['reason']}")
            run.keep(outcome)
            done[run.key] = outcome
            logger.info("Finished %s", run.name)
    return done


def _method(seeds: int, folds: int | None, is_on_dev: bool, overlap: int) -> str:
    runs = "one seed" if seeds == 1 else f"{seeds} seeds"
    if folds:
        spread = f"Mean ± standard deviation over {folds} folds and {runs}. The intervals come from the folds' spread."
    elif seeds > 1:
        spread = f"Mean ± standard deviation over {runs}. The intervals count both the seeds and the sentences."
    else:
        spread = "One seed, so the intervals count the sentences and leave out the variance between seeds."
    caveat = (
        " The scores are of the dev data, so any choice that was made on it biases them upwards." if is_on_dev else ""
    )
    caveat += f" {overlap:,} scored sentences are also in the training data." if overlap else ""
    return f"{spread} Differences are from the first system.{caveat}"
