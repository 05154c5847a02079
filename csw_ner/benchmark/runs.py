"""One training run of a benchmark, and the log that keeps its tags."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.hashing import hash_value
from csw_ner.runs.log import append_to_log, read_log
from csw_ner.runs.pool import LAST_TASK, Outcome
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.job import Job
from csw_ner.training.run import run_job

logger = logging.getLogger(__name__)

LOG = "runs.jsonl"
_KEYS_SINCE_VERSION_1 = ("framework", "min_steps", "rehearsal", "upper_case", "pretraining_epochs")


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    job: Job
    seed: int
    train: Sequence[Sentence]
    scored: Sequence[Sentence]
    folder: Path

    @cached_property
    def key(self) -> str:
        """The hash of all that decides its tags."""
        return self._hash(hash_package(), self.job.recipe.model_dump())

    @property
    def checkpoints(self) -> Path:
        return self.folder / "runs" / f"{self.key}.checkpoints"

    def train_and_tag(self, _shared: None) -> Outcome:
        """In this process, which then ends: memory that it had freed would hide the next run's use."""
        job = self.job
        own = Job.check(job.recipe, self.train, job.dev, {"seed": self.seed}, job.gazetteer, job.source, self.scored)
        # A Spark worker may not share the folder.
        epochs: list[Any] = []
        tagger = Tagger(run_job(own, self.checkpoints if self.folder.is_dir() else None, epochs.append, is_kept=False))
        tags = [" ".join(sentence.tags or ()) for sentence in tagger.predict(self.scored)]
        return {"status": "ok", "tags": tags, "costs": _costs(epochs), LAST_TASK: True}

    def keep(self, outcome: Outcome) -> None:
        entry = {"run": self.name, "key": self.key, "tags": outcome["tags"], "costs": outcome["costs"]}
        append_to_log(self.folder / LOG, entry | {"checksum": hash_value(outcome["tags"])})
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def file_in_version_1(self) -> Path:
        recipe = self.job.recipe.with_values({"text.casing": self.job.casing}).model_dump()
        del recipe["pretraining"]  # its text, if it has any, is among the job's hashes
        for config, member in zip(self.job.recipe.members, recipe["members"]):
            for key in member.keys() & _KEYS_SINCE_VERSION_1:
                if member[key] == type(config).model_fields[key].default:
                    del member[key]
        return self.folder / "runs" / f"{self._hash('0.2.0', recipe)}.json"

    def _hash(self, code: str, recipe: dict[str, Any]) -> str:
        data = [hash_sentences(self.train), hash_sentences(self.scored)]
        return hash_value([code, {**recipe, "seed": self.seed}, self.job.hashes, data])[:24]


def _costs(epochs: Sequence[Any]) -> dict[str, float]:
    """Of the epochs that this process ran, which are not all if it resumed."""
    by_member = [[e.seconds for e in epochs if e.member == member] for member in {e.member for e in epochs}]
    costs = {"epoch_seconds": sum(map(median, by_member)), "megabytes": max((e.megabytes for e in epochs), default=0)}
    return costs if epochs else {}


def finished_runs(runs: Sequence[Run]) -> dict[str, Outcome]:
    """By key. A finished benchmark of format 1 reads as it was, but its runs are never mixed with newer ones."""
    if all(run.file_in_version_1().is_file() for run in runs):
        with suppress(ValueError, KeyError, TypeError):
            entries = {run.key: json.loads(run.file_in_version_1().read_bytes()) for run in runs}
            if all(entry["checksum"] == hash_value(entry["tags"]) for entry in entries.values()):
                logger.warning("These runs were trained by an earlier release. --force trains them again.")
                return entries
    logged = read_log(runs[0].folder / LOG, lambda e: (e["key"], e, e["checksum"] == hash_value(e["tags"])))
    return {key: entry for key, entry, is_whole in logged if is_whole}
