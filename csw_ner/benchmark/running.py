"""Planning a benchmark's runs, running those that have not finished, and keeping their tags."""

import logging
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from statistics import median
from typing import Any

from csw_ner.benchmark.folder import BENCHMARK_FORMAT, Entry, RunLog
from csw_ner.benchmark.reports import write_predictions, write_reports
from csw_ner.benchmark.results import Benchmark, summarize
from csw_ner.corpus.alignment import read_predictions
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import Corpus, as_sentences
from csw_ner.corpus.scoring import entity_sets
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.splits import Split, check_overlap, count_overlap, split_folds
from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.hashing import hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.recipe import Recipe
from csw_ner.networks.member import Epoch
from csw_ner.resources.gazetteer.lists import GazetteerSource
from csw_ner.runtime import Device, threads_for_each
from csw_ner.tagging.tagger import Tagger, model_of
from csw_ner.training.line import train_and_score
from csw_ner.training.plan import TrainingData, labelled_sentences, resolve, warn_about
from csw_ner.training.runs import claim_folder, scheduler
from csw_ner.training.start import Start, load_recipe, with_keys_where_known
from csw_ner.workers import Outcome, Setup

logger = logging.getLogger(__name__)

Predictions = StrPath | Sequence[Sentence]
"""One run of another tool: a file in any layout, or its tagged sentences."""


@dataclass(frozen=True, eq=False)
class Run:
    """One system, trained with one seed on one split. It is plain data, so that it can go to a worker."""

    system: str
    recipe: Recipe
    data: TrainingData
    scored: Sequence[Sentence]
    fold: int | None
    hashes: dict[str, str]
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.system}, seed {self.recipe.seed}" + ("" if self.fold is None else f", fold {self.fold}")

    @cached_property
    def key(self) -> str:
        """The hash of all that decides its tags."""
        split = hash_sentences(self.data.train), hash_sentences(self.scored)
        return hash_value([hash_package(), self.recipe.model_dump(), self.hashes, split])[:24]

    @property
    def variant(self) -> str:
        """A hash that the runs of one system share, and that changes with its recipe or the code."""
        return hash_value([hash_package(), self.recipe.model_dump(exclude={"seed"}), self.hashes])[:24]

    @property
    def checkpoints(self) -> Path:
        return self.folder / "runs" / f"{self.key}.checkpoints"

    def train_and_tag(self, _shared: None) -> Outcome:
        epochs: list[Epoch] = []
        checkpoints = self.checkpoints if self.folder.is_dir() else None  # a Spark worker may not share the folder
        run = train_and_score(resolve(self.recipe, self.data), self.scored, checkpoints, epochs.append)
        return {"status": "ok", "tags": [" ".join(s.tags or ()) for s in run.predicted], "costs": _costs(epochs)}


def _costs(epochs: Sequence[Epoch]) -> dict[str, float]:
    """Return the time and memory of the epochs that this process ran, which are not all if it resumed."""
    by_member = [[e.seconds for e in epochs if e.member == member] for member in {e.member for e in epochs}]
    costs = {"epoch_seconds": sum(map(median, by_member)), "megabytes": max((e.megabytes for e in epochs), default=0)}
    return costs if epochs else {}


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
    predictions: Mapping[str, Predictions | Sequence[Predictions]] | None = None,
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
        overrides: Values for dotted recipe keys, in every system that has the key.
        gazetteer: Lists of names, beside each recipe's own.
        more_data: For some systems, by name, a corpus that they train on beside `train`.
        predictions: Other tools' output, by name: a file of tags for the scored corpus, or one for each seed.
        out: A folder for the tables, the plot and each run's predictions, from which the same call resumes.
        force: Discard the runs that `out` holds.
        jobs: How many runs go at once.
        spark: The URL of a Spark master to run them on.
        device: Where TensorFlow runs.
        threads: For each run. By default, its share of this machine's cores.

    Returns:
        Each system's scores, followed by those of any others that `out` holds for the same data.

    Example:
        run_benchmark(["small", "spanglish"], "train.conll", "dev.conll", seeds=3).systems["spanglish"].interval
    """
    seeds = (1 if folds else 3) if seeds is None else seeds
    if seeds < 1 or jobs < 1 or (folds is not None and folds < 2):
        raise InputError("A benchmark needs at least one seed and one job, and at least two folds if it has any.")
    starts = _by_name(systems, predictions or {})
    if predictions and folds:
        raise InputError("--predictions answer one scored corpus, so they cannot be given with --folds.")
    if unknown := sorted(set(more_data or ()) - set(starts)):
        raise InputError(f"more_data names '{unknown[0]}', which is not a system. {did_you_mean(unknown[0], starts)}")
    shared = TrainingData.read("", train, dev, gazetteer)
    splits = _splits(shared.train, shared.dev, test, folds)
    scored = [sentence for _, held in splits for sentence in held]
    given = {name: _entries_of(name, own, scored) for name, own in (predictions or {}).items()}
    more = {name: as_sentences((more_data or {}).get(name, ())) for name in starts}
    overlaps = {name: sum(count_overlap([*rest, *more[name]], held) for rest, held in splits) for name in starts}
    check_overlap(max(overlaps.values(), default=0), len(scored), "scored")
    if shared.dev and (folds or test is not None):
        in_train = max(count_overlap([*shared.train, *own], shared.dev) for own in [[], *more.values()])
        check_overlap(in_train, len(shared.dev), "dev")
    recipes = with_keys_where_known({name: load_recipe(start) for name, start in starts.items()}, overrides or {})
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = Path(out or Path(scratch, "benchmark")).absolute(), []
        for name, start in starts.items():
            data = replace(shared, withheld=scored, source=model_of(start) if isinstance(start, Tagger) else None)
            plan = resolve(recipes[name], replace(data, train=[*shared.train, *more[name]]))
            plan.check_unseen(scored)
            warn_about(plan)
            for seed, (fold, (rest, held)) in product(range(first_seed, first_seed + seeds), enumerate(splits)):
                own = recipes[name].with_values({"seed": seed}), replace(data, train=[*rest, *more[name]])
                runs.append(Run(name, *own, held, fold if folds else None, plan.hashes, folder))
        with claim_folder(BENCHMARK_FORMAT, out or folder, {}, force=force):
            log = RunLog(folder, [hash_sentences(part) for part in (shared.train, shared.dev or (), scored)], folds)
            _finish(runs, log, overlaps, jobs, spark, Setup(device, threads_for_each(threads, jobs, spark)))
            for entry in chain.from_iterable(given.values()):
                log.add(entry)
            keys = {name: [run.key for run in runs if run.system == name] for name in starts}
            entries = log.systems(keys | {name: [entry["key"] for entry in own] for name, own in given.items()})
            is_on_dev = 2 * count_overlap(shared.dev or (), scored) > len(scored)
            benchmark = summarize(entries, [held for _, held in splits], is_on_dev)
            if out is not None:
                write_reports(benchmark, folder)
                write_predictions(entries, [held for _, held in splits], shared.train if folds else scored, folder)
    return benchmark


def _by_name(systems: Mapping[str, Start] | Sequence[StrPath], others: Collection[str]) -> Mapping[str, Start]:
    listed = [systems] if isinstance(systems, str | Path) else systems
    named = listed if isinstance(listed, Mapping) else {str(name): name for name in listed}
    if not (named or others) or len({*named, *others}) < len(listed) + len(others):
        raise InputError("A benchmark needs at least one system, and a different name for each.")
    return named


def _entries_of(name: str, given: Any, scored: Sequence[Sentence]) -> list[Entry]:
    """Return another tool's predictions as finished runs, one for each file."""
    is_one_run = isinstance(given, str | Path) or all(isinstance(item, Sentence) for item in given)
    runs = []
    for run in [given] if is_one_run else given:
        predicted = read_predictions(run, scored, ReadOptions()) if isinstance(run, str | Path) else run
        entity_sets(scored, predicted, strict=False)  # which refuses sentences that do not line up
        runs.append([" ".join(sentence.tags or ()) for sentence in predicted])
    facts: Entry = {
        "run": name,
        "system": name,
        "fold": None,
        "overlap": 0,
        "costs": {},
        "variant": hash_value(runs)[:24],
    }
    return [
        {**facts, "key": hash_value([name, seed, tags])[:24], "seed": seed, "tags": tags}
        for seed, tags in enumerate(runs)
    ]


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
    runs: Sequence[Run], log: RunLog, overlaps: Mapping[str, int], jobs: int, spark: str | None, setup: Setup
) -> None:
    """Train the runs that the log lacks. Each has a new process, since freed memory would hide the next run's use."""
    waiting = {run.key: run for run in runs if run.key not in log.entries}.values()
    logger.info("%d of %d runs are still to be trained", len(waiting), len(runs))
    with scheduler(None, jobs, spark) as submit:
        started = {
            submit(
                run.train_and_tag, setup._replace(small_networks=run.recipe.runs_best_on_one_thread, single_use=True)
            ): run
            for run in waiting
        }
        for future in as_completed(started):
            run, outcome = started[future], future.result()
            if outcome["status"] != "ok":
                raise InputError(f"The run {run.name} failed: {outcome['reason']}")
            facts = {"system": run.system, "seed": run.recipe.seed, "fold": run.fold, "overlap": overlaps[run.system]}
            facts["variant"] = run.variant
            log.add({"run": run.name, "key": run.key, **facts, "tags": outcome["tags"], "costs": outcome["costs"]})
            shutil.rmtree(run.checkpoints, ignore_errors=True)
            logger.info("Finished %s", run.name)
