"""One training run of a benchmark, and the log that keeps its tags."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.hashing import hash_value
from csw_ner.runs.log import append_to_log, read_log
from csw_ner.runs.pool import Outcome
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.job import Job
from csw_ner.training.run import run_job

logger = logging.getLogger(__name__)

LOG = "runs.jsonl"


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
        """In this process."""
        job = self.job
        own = Job.check(job.recipe, self.train, job.dev, {"seed": self.seed}, job.gazetteer, job.source, self.scored)
        # A Spark worker may not share the folder.
        tagger = Tagger(run_job(own, self.checkpoints if self.folder.is_dir() else None, is_kept=False))
        return {"status": "ok", "tags": [" ".join(sentence.tags or ()) for sentence in tagger.predict(self.scored)]}

    def keep(self, tags: list[str]) -> None:
        append_to_log(
            self.folder / LOG, {"run": self.name, "key": self.key, "tags": tags, "checksum": hash_value(tags)}
        )
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def file_in_version_1(self) -> Path:
        recipe = self.job.recipe.with_values({"text.casing": self.job.casing})
        return self.folder / "runs" / f"{self._hash('0.2.0', recipe.model_dump())}.json"

    def _hash(self, code: str, recipe: dict[str, Any]) -> str:
        data = [hash_sentences(self.train), hash_sentences(self.scored)]
        return hash_value([code, {**recipe, "seed": self.seed}, self.job.hashes, data])[:24]


def finished_tags(runs: Sequence[Run]) -> dict[str, list[str]]:
    """By key. A finished benchmark of format 1 reads as it was, but its runs are never mixed with newer ones."""
    if all(run.file_in_version_1().is_file() for run in runs):
        with suppress(ValueError, KeyError, TypeError):
            entries = [{**json.loads(run.file_in_version_1().read_bytes()), "key": run.key} for run in runs]
            if all(entry["checksum"] == hash_value(entry["tags"]) for entry in entries):
                logger.warning("These runs were trained by an earlier release. --force trains them again.")
                return {entry["key"]: entry["tags"] for entry in entries}
    logged = read_log(runs[0].folder / LOG, lambda entry: (entry["key"], entry["tags"], entry["checksum"]))
    return {key: tags for key, tags, checksum in logged if checksum == hash_value(tags)}
