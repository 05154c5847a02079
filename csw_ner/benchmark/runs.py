"""One training run of a benchmark, and the file that keeps its tags."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from csw_ner.corpus.sentence import Sentence
from csw_ner.recipes.loading import load_recipe
from csw_ner.runtime import Device, configure
from csw_ner.search.isolation import Outcome
from csw_ner.storage.atomic import write_text
from csw_ner.storage.hashing import hash_value
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.job import Job
from csw_ner.training.run import run_job

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    job: Job
    seed: int
    train: Sequence[Sentence]
    scored: Sequence[Sentence]
    file: Path
    """Named by the hash of all that decides its tags."""

    @property
    def checkpoints(self) -> Path:
        return self.file.with_suffix(".checkpoints")

    def train_and_tag(self, device: Device, threads: int | None) -> Outcome:
        """In this process."""
        job, recipe = self.job, load_recipe(self.job.recipe, {"seed": self.seed})
        configure(device=device, threads=threads, small_networks=recipe.is_small)
        own = Job.check(recipe, self.train, job.dev, None, job.gazetteer, job.source, withheld=self.scored)
        # A Spark worker may not share the folder.
        tagger = Tagger(run_job(own, self.checkpoints if self.file.parent.is_dir() else None))
        return {"status": "ok", "tags": [" ".join(sentence.tags or ()) for sentence in tagger.predict(self.scored)]}

    def keep(self, tags: list[str]) -> None:
        write_text(self.file, json.dumps({"run": self.name, "tags": tags, "checksum": hash_value(tags)}))
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def predictions(self) -> list[Sentence] | None:
        """None until it has finished."""
        if not self.file.exists():
            return None
        try:
            kept = json.loads(self.file.read_bytes())
            if kept["checksum"] == hash_value(kept["tags"]):
                return [replace(sentence, tags=tags.split()) for sentence, tags in zip(self.scored, kept["tags"])]
        except (ValueError, KeyError, TypeError):
            pass
        logger.warning("%s is damaged, so %s runs again.", self.file, self.name)
        return None
