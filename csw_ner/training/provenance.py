"""What it would take to train a model again: its inputs by their hashes, and the set-up that it was trained in."""

from pathlib import Path
from typing import Any

from csw_ner.corpus.sentence import origins_of
from csw_ner.features.resources import stamp_resources
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.stamps import stamp_of
from csw_ner.gazetteer.lists import load_gazetteer
from csw_ner.runtime import describe_setup
from csw_ner.training.job import Job


def provenance_of(job: Job) -> dict[str, Any]:
    """It holds file names, but no path and no text."""
    recipe = job.recipe
    named = {"source": recipe.source, "teacher.model": recipe.teacher.model, "scout.recipe": recipe.scout.recipe}
    keys: dict[str, Any] = {}
    if job.source is None:
        keys |= {f"resources.{key}": stamp for key, stamp in stamp_resources(recipe.resources).items()}
        for number, member in enumerate(recipe.members):
            named |= {f"members.{number}.{key}": value for key, value in member.checkpoints().items()}
    keys |= {key: stamp_of(value) if Path(value).exists() else value for key, value in named.items() if value}
    return {
        "train": origins_of(job.train),
        "dev": origins_of(job.dev or ()),
        "lists": load_gazetteer(*recipe.resources.gazetteers, job.gazetteer).origins,
        "unlabelled": list(map(stamp_of, recipe.teacher.text)),
        "pretraining": list(map(stamp_of, recipe.pretraining.text)),
        "keys": keys,
        "setup": describe_setup() | {"code": hash_package()},
    }
