"""Continued pretraining, which a transformer goes through before it learns to tag."""

import logging
from pathlib import Path

import keras

from csw_ner.corpus.sentence import hash_sentences
from csw_ner.features.batching import Batch
from csw_ner.features.inputs import Inputs
from csw_ner.fetching.cache import cached
from csw_ner.files.arrays import map_arrays, save_arrays
from csw_ner.networks.kinds import kind_of
from csw_ner.runtime import wants_bfloat16
from csw_ner.training.job import Job
from csw_ner.training.loop import fit

logger = logging.getLogger(__name__)

# Not the recipe's seed, so that runs of any seed share the work.
_SEED = 0


def pretrained_blocks(job: Job, member: int, train: Inputs, checkpoints: Path | None) -> Batch:
    """A member's trained layers, after it has read the training sentences and the job's text for pretraining."""
    tagger, precision = job.recipe.members[member], job.recipe.precision
    language_model = kind_of(tagger).part("language_model")
    config = language_model.config_for(tagger)
    featurizer = kind_of(tagger).part("featurizer").fit(config, job.labels, train)
    text = Inputs.prepare([*job.parts[0], *job.pretraining_text], train.resources, job.casing)

    def pretrain(path: Path) -> None:
        logger.info("Member %d continues its pretraining on %s sentences", member, f"{len(text.sentences):,}")
        keras.utils.set_random_seed(_SEED)
        network = language_model(featurizer, text, precision)
        checkpoint = checkpoints and checkpoints / f"pretraining-{member}.safetensors"
        fit(network, text, None, member=member, seed=_SEED, checkpoint=checkpoint, epoch_name="pretraining epoch")
        save_arrays(path, network.trained_blocks())

    encoder = [job.hashes[f"encoder of member {member}"], config.model_dump(exclude={"encoder"})]
    key = [encoder, wants_bfloat16(precision), featurizer.spared, hash_sentences(text.sentences)]
    return cached("pretrained", key, pretrain, map_arrays)
