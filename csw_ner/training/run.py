"""Training a recipe into a tagger."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from csw_ner.corpus.overlap import check_overlap, count_overlap
from csw_ner.corpus.reading import Corpus
from csw_ner.decoders.fitting import fit_decoder
from csw_ner.errors import InputError
from csw_ner.features.featurizer import example_batch
from csw_ner.features.inputs import Inputs
from csw_ner.fetching.cache import private_folder
from csw_ner.files.atomic import side_path, sole_use
from csw_ner.files.code_hashes import hash_package
from csw_ner.files.hashing import hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.gazetteer.lists import GazetteerSource
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.trained import KerasMember, TrainedMember
from csw_ner.runtime import start_tensorflow, use_exact_arithmetic
from csw_ner.saving.card import inherited_card
from csw_ner.saving.format import MODEL_FORMAT
from csw_ner.saving.model import Model
from csw_ner.tagging.tagger import Tagger
from csw_ner.training.distillation import taught_inputs
from csw_ner.training.job import Job
from csw_ner.training.logs import TensorBoardLog
from csw_ner.training.mining import with_hard_negatives
from csw_ner.training.prepared import Prepared
from csw_ner.training.provenance import provenance_of
from csw_ner.training.rehearsal import needs_rehearsal, with_rehearsal
from csw_ner.training.start import Start

if TYPE_CHECKING:
    import keras

    from csw_ner.networks.network import Network
    from csw_ner.training.loop import Epoch

logger = logging.getLogger(__name__)

_SENTENCES_TO_CHECK = 4


@protecting_inputs()
def train(
    recipe: Start,
    train: Corpus,
    dev: Corpus | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    gazetteer: GazetteerSource | Iterable[GazetteerSource] | None = None,
    seed: int | None = None,
    out: StrPath | None = None,
    force: bool = False,
    on_epoch: "Callable[[Epoch], None] | None" = None,
    callbacks: "Sequence[keras.callbacks.Callback]" = (),
    log: StrPath | None = None,
) -> Tagger:
    """Train a recipe, or fine-tune a model.

    Args:
        recipe: A built-in recipe's name, a TOML file or a `Recipe`. Or a model: a `Tagger`, or what `load` opens.
        train: A labelled corpus: a file, or a list of files and sentences.
        dev: Another, to score each epoch on.
        overrides: Values for dotted recipe keys, such as `members.epochs`.
        gazetteer: Lists of names, beside the recipe's own.
        seed: In place of the recipe's.
        out: Where to save the model. Until then a checkpoint is kept beside it, from which the same call resumes.
        force: Replace a model that is already at `out`.
        on_epoch: Called after each epoch with its `member`, `number`, `loss` and `dev_f1`.
        callbacks: Keras callbacks, to which each member is one run. Their logs hold `loss` and, with dev, `val_f1`.
        log: A folder for TensorBoard's scalars.

    Returns:
        The trained tagger.

    Example:
        tagger = csw_ner.train("spanglish", "my-200-tweets.conll", out="model")
    """
    overrides = {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    job = Job.check(recipe, train, dev, overrides, gazetteer)
    if job.dev:
        check_overlap(count_overlap(job.train, job.dev), len(job.dev), "dev", may_refuse=False)
    if log is not None:
        on_epoch = partial(_log_epoch, TensorBoardLog(log), on_epoch)
    if out is None:
        return Tagger(run_job(job, None, on_epoch, callbacks))
    MODEL_FORMAT.check_target(out, force=force)
    with _checkpoints_for(job, out) as checkpoints:
        tagger = Tagger(run_job(job, checkpoints, on_epoch, callbacks))
        tagger.save(out, force=force)
    return tagger


def _log_epoch(log: TensorBoardLog, then: "Callable[[Epoch], None] | None", epoch: "Epoch") -> None:
    log.write(f"member-{epoch.member}", [("loss", epoch.number, epoch.loss), ("dev_f1", epoch.number, epoch.dev_f1)])
    if then is not None:
        then(epoch)


@contextmanager
def _checkpoints_for(job: Job, out: StrPath) -> Iterator[Path]:
    """A folder that is this run's alone, and that goes once the run has succeeded."""
    folder = side_path(out, "checkpoints")
    # Whatever the epochs, so that an interrupted run can be given more.
    recipe = job.recipe.with_values({"members.epochs": 1})
    this_run = folder / hash_value([hash_package(), recipe.model_dump(), job.hashes])[:16]
    with sole_use(folder / "lock", f"Another run is training a model for {out}. Wait for it, or choose another --out."):
        if not this_run.exists() and any(entry.is_dir() for entry in folder.iterdir()):
            logger.warning("The unfinished run for %s had another recipe or other data, so training starts anew.", out)
        private_folder(folder)
        yield this_run
    shutil.rmtree(folder, ignore_errors=True)


def run_job(
    job: Job,
    checkpoints: Path | None = None,
    on_epoch: "Callable[[Epoch], None] | None" = None,
    callbacks: "Sequence[keras.callbacks.Callback]" = (),
    *,
    prepared: Prepared | None = None,
    is_kept: bool = True,
) -> Model:
    """A model that is not kept, but only scored, needs no calibration and no provenance."""
    recipe, prepared = job.recipe, prepared or Prepared()
    train, held_out, dev = (prepared.inputs(job, sentences) for sentences in (*job.parts, job.dev or ()))

    provenance = provenance_of(job) if is_kept else None
    # Only now, so that a mistake in the inputs is reported without waiting for TensorFlow.
    start_tensorflow()
    import keras

    from csw_ner.training.loop import fit
    from csw_ner.training.pretraining import pretrained_blocks

    use_exact_arithmetic()
    seen = train if job.scout is None else with_hard_negatives(job, train, run_job)
    if job.teacher is not None:
        seen = taught_inputs(job, seen, lambda: _teacher(job, checkpoints))
    elif job.source is not None and needs_rehearsal(recipe.members, seen.sentences, job.source):
        seen = with_rehearsal(seen, job.source, job.labels, job.casing)
    seeds = [int(np.random.default_rng([recipe.seed, number]).integers(2**31)) for number in range(len(recipe.members))]
    networks = []
    for number, (config, seed) in enumerate(zip(recipe.members, seeds)):
        blocks = pretrained_blocks(job, number, train, checkpoints) if number in recipe.pretrained_members else None
        keras.utils.set_random_seed(seed)
        kind = kind_of(config).part("network")
        sources = job.source.members if job.source else ()
        begin = partial(kind.continuing, sources[number % len(sources)]) if sources else kind.create
        networks.append(begin(config, job.labels, seen, recipe.precision))
        if blocks is not None:
            networks[-1].start_encoder_at(blocks.items(), seen)
    scored = dev if job.dev else None
    history = []
    for number, (network, seed) in enumerate(zip(networks, seeds)):
        checkpoint = checkpoints and checkpoints / f"member-{number}.safetensors"
        watchers: dict[str, Any] = {"on_epoch": on_epoch, "callbacks": callbacks}
        history.append(fit(network, seen, scored, member=number, seed=seed, checkpoint=checkpoint, **watchers))
    members = [_trained(network, train, recipe.precision) for network in networks]
    del networks, network
    scored = scored if is_kept or recipe.decoder.outside_bias == "dev" else None
    decoder, dev_f1 = fit_decoder(members, held_out if held_out.sentences else train, seen, scored, recipe.decoder)
    record = {"inputs": job.hashes, "sentences": len(job.train), "history": history, "dev_f1": dev_f1}
    record |= {"provenance": provenance}
    return Model(
        recipe,
        train.resources,
        members,
        decoder,
        job.casing,
        record,
        card=inherited_card(job.source.card) if job.source else "",
    )


def _trained(network: "Network", train: Inputs, precision: str) -> TrainedMember:
    """One that was chosen in Keras and will be served in ONNX must give the same scores in both."""
    example = example_batch(network.featurizer, train.resources)
    member = KerasMember(network.config, network.labels, network.featurizer, network.get_arrays(), example, precision)
    served = member.in_usual_runtime()
    if served is not member:
        few = Inputs(train.sentences[:_SENTENCES_TO_CHECK], train.resources)
        batch = network.featurizer.encode(few).batch(np.arange(len(few.sentences)))
        if not np.allclose(served.run(batch, ["emissions"])["emissions"], network(batch)["emissions"], 1e-3, 1e-3):
            raise InputError(
                f"The {network.name} network and its ONNX graph disagree. A change to one needs making in both."
            )
    return served


def _teacher(job: Job, checkpoints: Path | None) -> Model:
    if isinstance(job.teacher, Job):
        logger.info("Training the teacher first. To keep one, train it yourself and give its folder as --teacher.")
        return run_job(job.teacher, checkpoints and checkpoints / "teacher")
    assert job.teacher is not None, "only a job with a teacher asks for it"
    return job.teacher
