"""Training a recipe into a tagger."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from csw_ner import __version__
from csw_ner.corpus.reading import Corpus
from csw_ner.features.featurizer import example_batch
from csw_ner.features.inputs import Inputs
from csw_ner.features.resources import Resources
from csw_ner.gazetteer.lists import GazetteerSource
from csw_ner.recipes.kinds import kind_of
from csw_ner.recipes.loading import RecipeSource, load_recipe
from csw_ner.runtime import start_tensorflow, use_exact_arithmetic
from csw_ner.storage.atomic import side_path, sole_use
from csw_ner.storage.hashing import hash_value
from csw_ner.storage.lines import StrPath
from csw_ner.storage.model_format import MODEL_FORMAT
from csw_ner.tagging.model import Model
from csw_ner.tagging.tagger import Tagger
from csw_ner.tagging.trained import KerasMember, TrainedMember
from csw_ner.training.distillation import taught_inputs
from csw_ner.training.job import Job
from csw_ner.training.stacking import fit_decoder

if TYPE_CHECKING:
    from csw_ner.networks.base import Network
    from csw_ner.training.loop import Epoch

logger = logging.getLogger(__name__)


def train(
    recipe: RecipeSource,
    train: Corpus,
    dev: Corpus | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    force: bool = False,
    on_epoch: "Callable[[Epoch], None] | None" = None,
) -> Tagger:
    """Train a built-in recipe, a TOML file or a `Recipe` on files or sentences.

    `overrides` are keyed by dotted recipe keys, and `gazetteer` adds lists to the recipe's own. With `out`, the
    model is saved there, and until then a checkpoint is kept beside it, from which the same call resumes.
    """
    overrides = {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    job = Job.check(recipe, train, dev, overrides, gazetteer)
    if out is None:
        return Tagger(run_job(job, on_epoch=on_epoch))
    MODEL_FORMAT.check_target(out, force=force)
    with _checkpoints_for(job, out) as checkpoints:
        tagger = Tagger(run_job(job, checkpoints, on_epoch))
        tagger.save(out, force=force)
    return tagger


@contextmanager
def _checkpoints_for(job: Job, out: StrPath) -> Iterator[Path]:
    """A folder that is this run's alone, and that goes once the run has succeeded."""
    folder = side_path(out, "checkpoints")
    this_run = folder / hash_value([__version__, job.recipe.model_dump(), job.hashes])[:16]
    with sole_use(folder / "lock", f"Another run is training a model for {out}. Wait for it, or choose another --out."):
        if not this_run.exists() and any(entry.is_dir() for entry in folder.iterdir()):
            logger.warning("The unfinished run for %s had another recipe or other data, so training starts anew.", out)
        yield this_run
    shutil.rmtree(folder, ignore_errors=True)


def run_job(job: Job, checkpoints: Path | None = None, on_epoch: "Callable[[Epoch], None] | None" = None) -> Model:
    recipe = job.recipe
    resources = Resources.gather(recipe.resources, job.gazetteer)
    train, held_out, dev = (
        Inputs.prepare(sentences, resources, recipe.text.casing, reused=True)
        for sentences in (*job.parts, job.dev or ())
    )

    # Only now, so that a mistake in the inputs is reported without waiting for TensorFlow.
    start_tensorflow()
    import keras

    from csw_ner.training.loop import fit

    use_exact_arithmetic()
    seen = train if job.teacher is None else taught_inputs(job, train, lambda: _teacher(job, checkpoints))
    seeds = [int(np.random.default_rng([recipe.seed, number]).integers(2**31)) for number in range(len(recipe.members))]
    networks = []
    for config, seed in zip(recipe.members, seeds):
        keras.utils.set_random_seed(seed)
        networks.append(kind_of(config).part("network").create(config, job.labels, seen, recipe.precision))
    scored = dev if job.dev else None
    history = []
    for number, (network, seed) in enumerate(zip(networks, seeds)):
        checkpoint = checkpoints and checkpoints / f"member-{number}.safetensors"
        history.append(fit(network, seen, scored, member=number, seed=seed, checkpoint=checkpoint, on_epoch=on_epoch))
    members = [_trained(network, resources, recipe.precision) for network in networks]
    del networks, network
    decoder, dev_f1 = fit_decoder(members, held_out if held_out.sentences else train, scored, recipe.decoder)
    recipe = load_recipe(recipe, {"decoder.outside_bias": decoder.outside_bias})
    return Model(recipe, resources, members, decoder, {"inputs": job.hashes, "history": history, "dev_f1": dev_f1})


def _trained(network: "Network", resources: Resources, precision: str) -> TrainedMember:
    example = example_batch(network.featurizer, resources)
    member = KerasMember(network.config, network.labels, network.featurizer, network.get_arrays(), example, precision)
    return member.in_usual_runtime()


def _teacher(job: Job, checkpoints: Path | None) -> Model:
    if isinstance(job.teacher, Job):
        logger.info("Training the teacher first. To keep one, train it yourself and give its folder as --teacher.")
        return run_job(job.teacher, checkpoints and checkpoints / "teacher")
    return Model.load(job.recipe.teacher.model)
