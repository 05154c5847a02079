"""How a feature CRF trains itself, with crfsuite."""

import logging
import time
from dataclasses import replace

import numpy as np

from csw_ner.corpus.scoring import score
from csw_ner.crf.decoding import viterbi
from csw_ner.crf.features import fit_to_features, table_size
from csw_ner.networks.feature_crf import FeatureCrfConfig, FeatureCrfFeaturizer
from csw_ner.networks.member import Epoch, History, MemberTask, example_batch
from csw_ner.networks.meter import Meter
from csw_ner.networks.trained import OnnxMember, TrainedMember

logger = logging.getLogger(__name__)


def train_crf(task: MemberTask) -> tuple[TrainedMember, History]:
    """Train on the tags, which for a teacher's sentences are its likeliest. The whole run counts as one epoch."""
    config, labels, train = task.config, task.labels, task.train
    assert isinstance(config, FeatureCrfConfig), "its kind has this config"
    meter, started = Meter(), time.monotonic()
    with meter.measuring():
        featurizer = FeatureCrfFeaturizer(config, 0, train.resources.gazetteer.types)
        features, _ = featurizer.features(train)
        featurizer = replace(featurizer, table_size=table_size(features))
        shape = featurizer.table_size, len(labels)
        crf = fit_to_features(features, labels.ids(train.sentences), train.lengths, shape, config)
    arrays = {"features/weights": crf.state, "features/bias": crf.bias, "crf/transitions": crf.transitions}
    arrays |= {f"crf/{edge}": np.zeros(len(labels), np.float32) for edge in ("start", "end")}
    member = OnnxMember(config, labels, featurizer, arrays, example_batch(featurizer, train.resources))
    scores = None
    if task.dev is not None:
        emissions = member.word_stages(task.dev, ["emissions"])["emissions"]
        path = viterbi(emissions, task.dev.lengths, member.chain().constrained())
        scores = score(task.dev.sentences, labels.tagged(task.dev.sentences, path))
    loss, dev_f1 = crf.loss / len(train.sentences), scores.f1 if scores else None
    scored = "" if dev_f1 is None else f", dev F1 {100 * dev_f1:.2f}"
    logger.info("Member %d, a feature CRF: loss %.4f%s, %.0f s", task.number, loss, scored, time.monotonic() - started)
    if task.on_epoch is not None:
        task.on_epoch(Epoch(task.number, 1, loss, dev_f1, scores, None, meter.seconds, meter.megabytes))
    return member, [{"loss": loss, "dev_f1": dev_f1}]
