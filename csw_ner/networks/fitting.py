"""How a Keras network trains itself: its first weights, any continued pretraining, and the epoch loop."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import hash_sentences
from csw_ner.crf.decoding import log_likelihood, viterbi
from csw_ner.errors import InputError
from csw_ner.files.arrays import map_arrays, save_arrays
from csw_ner.networks.batching import Batch, plan_batches
from csw_ner.networks.checkpoint import Checkpoint
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import Epoch, History, MemberTask, example_batch
from csw_ner.networks.meter import Meter
from csw_ner.networks.network import MemberModel, Network, Phase, constant_rate
from csw_ner.networks.step import Trainer, trainer_for
from csw_ner.networks.trained import KerasMember, TrainedMember
from csw_ner.progress import track
from csw_ner.resources.cache import cached
from csw_ner.runtime import free_memory, use_exact_arithmetic, wants_bfloat16

logger = logging.getLogger(__name__)

_MOST_PASSES = 10
_SENTENCES_TO_CHECK = 4
# Not the recipe's seed, so that runs of any seed share the work.
_PRETRAINING_SEED = 0


def train_network(task: MemberTask) -> tuple[TrainedMember, History]:
    """Train a network from nothing or from its source, and return its weights as plain arrays."""
    use_exact_arithmetic()
    blocks = _pretrained_blocks(task, task.pretraining_text) if task.pretraining_text else None
    keras.utils.set_random_seed(task.seed)
    kind = kind_of(task.config).part("network")
    begin = partial(kind.continuing, task.source) if task.source else kind.create
    network = begin(task.config, task.labels, task.train, task.precision)
    if blocks is not None:
        network.start_encoder_at(blocks.items(), task.train)
    history = fit(network, task)
    free_memory()
    return _as_arrays(network, task), history


def _pretrained_blocks(task: MemberTask, text: Inputs) -> Batch:
    """Return a transformer's layers after masked-language training on the text. They are cached."""
    kind = kind_of(task.config)
    language_model, featurizer_class = kind.part("language_model"), kind.part("featurizer")
    config = language_model.config_for(task.config)
    featurizer = featurizer_class.fit(config, task.labels, text)

    def pretrain(path: Path) -> None:
        logger.info("Member %d continues its pretraining on %s sentences", task.number, f"{len(text.sentences):,}")
        keras.utils.set_random_seed(_PRETRAINING_SEED)
        network = language_model(featurizer, text, task.precision)
        checkpoint = task.checkpoint and task.checkpoint.with_stem(f"pretraining-{task.number}")
        own = MemberTask(config, network.labels, text, None, task.number, _PRETRAINING_SEED, checkpoint=checkpoint)
        fit(network, own, "pretraining epoch")
        save_arrays(path, network.trained_blocks())

    encoder = [featurizer_class.check(config), config.model_dump(exclude={"encoder"})]
    key = [encoder, wants_bfloat16(task.precision), featurizer.kept_token_kinds, hash_sentences(text.sentences)]
    return cached("pretrained", key, pretrain, map_arrays)


def _as_arrays(network: Network, task: MemberTask) -> TrainedMember:
    """Return the network as plain arrays. If it will tag in ONNX Runtime, check that this gives the same scores."""
    featurizer, resources = network.featurizer, task.train.resources
    example = example_batch(featurizer, resources)
    member = KerasMember(network.config, network.labels, featurizer, network.get_arrays(), example, task.precision)
    served = member.in_usual_runtime()
    if served is not member:
        few = Inputs(task.train.sentences[:_SENTENCES_TO_CHECK], resources)
        batch = featurizer.encode(few).batch(np.arange(len(few.sentences)))
        if not np.allclose(served.run(batch, ["emissions"])["emissions"], network(batch)["emissions"], 1e-3, 1e-3):
            raise InputError(
                f"The {network.name} network and its ONNX graph disagree. A change to one needs making in both."
            )
    return served


def fit(network: Network, task: MemberTask, epoch_name: str = "epoch") -> History:
    """Train through the network's phases, and return each epoch's loss and dev F1.

    Each epoch draws from a generator of its own, so a resumed run ends exactly where an unbroken one does.
    """
    train, dev, member = task.train, task.dev, task.number
    phases = network.phases(train)
    total = sum(phase.epochs for phase in phases)
    state = Checkpoint(network, task.checkpoint, total)
    state.resume(is_scheduled=any(phase.rate is not constant_rate for phase in phases))
    model = MemberModel(network, lambda sentences: Inputs(sentences, train.resources))
    hooks = keras.callbacks.CallbackList(list(task.callbacks), model=model, epochs=total, verbose=0)
    dev_features = cache(lambda: dev and network.featurizer.encode(dev))
    has_begun, before = False, 0
    for phase in phases:
        trainer = None
        for epoch in range(max(before, len(state.history)), before + phase.epochs):
            if state.stopped or _is_out_of_patience(network.config, state.history, total - phases[-1].epochs):
                break
            started = time.monotonic()
            rng = np.random.default_rng([task.seed, epoch])
            plan = plan_epoch(phase, network.config, rng)
            hooks.params["steps"] = len(plan)
            if trainer is None:
                groups = phase.groups()
                trainer = trainer_for(network.config.framework, network, groups, plan[0]())
                model.optimizer, meter = groups[0].optimizer, Meter()
                if epoch > before:
                    state.resume_optimizers(trainer)
            if not has_begun:
                hooks.on_train_begin()
                has_begun = True
            label = f"Member {member}, {epoch_name} {epoch + 1}/{total}"
            done = (epoch - before + (np.arange(len(plan)) + 0.5) / len(plan)) / phase.epochs
            hooks.on_epoch_begin(epoch)
            with trainer.epoch(int(rng.integers(2**31))), meter.measuring():
                loss = _train_epoch(trainer, list(zip(plan, map(phase.rate, done))), hooks, label)
            dev_scores, dev_loss = (None, None) if dev is None else _score(network, dev, dev_features())
            dev_f1 = None if dev_scores is None else dev_scores.f1
            _keep_weights(state, dev_f1, epochs_to_average=epoch + 1 - total + math.ceil(phases[-1].epochs / 2))
            state.history.append({"loss": loss, "dev_f1": dev_f1})
            hooks.on_epoch_end(epoch, _logs(state.history))
            state.stopped = model.stop_training
            state.save(trainer)
            scored = "" if dev_f1 is None else f", dev F1 {100 * dev_f1:.2f}"
            logger.info("%s: loss %.4f%s, %.0f s", label, loss, scored, time.monotonic() - started)
            if task.on_epoch is not None:
                costs = meter.seconds, meter.megabytes
                task.on_epoch(Epoch(member, epoch + 1, loss, dev_f1, dev_scores, dev_loss, *costs))
        before += phase.epochs
    if len(state.history) < total:
        logger.info("Member %d stopped early, after %d of %d epochs", member, len(state.history), total)
    if state.best:
        state.restore_best()
    if has_begun:
        hooks.on_train_end(_logs(state.history))
    return state.history


def plan_epoch(phase: Phase, config: NetworkConfig, rng: np.random.Generator) -> list[Callable[[], Batch]]:
    """Return a function that makes each batch. A small corpus is passed over again until the epoch has its steps."""
    plan: list[Callable[[], Batch]] = []
    for _ in range(_MOST_PASSES):
        features = phase.features(rng)
        plan += [partial(features.batch, numbers) for numbers in plan_batches(features.sizes, config.batch_size, rng)]
        if len(plan) >= config.min_steps:
            break
    return plan


def _train_epoch(trainer: Trainer, plan: Sequence[tuple[Callable[[], Batch], float]], hooks: Any, label: str) -> float:
    """Train one epoch, and return its mean loss. `plan` has each batch, and its share of the learning rate."""
    losses = []
    for index, (batch, rate) in enumerate(track(plan, label)):
        hooks.on_train_batch_begin(index)
        losses.append(trainer.step(batch(), rate))
        if not math.isfinite(losses[-1]):
            raise InputError(f"{label}: training diverged (loss {losses[-1]}). Lower the learning rate.")
        hooks.on_train_batch_end(index, {"loss": losses[-1]})
        if hooks.model.stop_training:
            break
    return float(np.mean(losses))


def _keep_weights(state: Checkpoint, dev_f1: float | None, epochs_to_average: int) -> None:
    config = state.network.config
    keep = "best" if config.patience else config.keep
    if keep == "best" and dev_f1 is not None and all(dev_f1 >= earlier["dev_f1"] for earlier in state.history):
        state.remember_best()
    if keep == "average" and epochs_to_average > 0:
        state.add_to_average(epochs_to_average)


def _is_out_of_patience(config: NetworkConfig, history: Sequence[dict[str, Any]], warm_up_epochs: int) -> bool:
    """Whether dev F1 has stopped rising.

    Only the last phase counts, and only once some entity has been found: F1 can stay at 0 for several epochs.
    """
    scores = [epoch["dev_f1"] for epoch in history[warm_up_epochs:]]
    return bool(config.patience and any(scores)) and len(scores) - 1 - scores.index(max(scores)) >= config.patience


def _logs(history: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Return the latest epoch's loss and dev F1, under the names that Keras gives to such values."""
    last = history[-1]
    return {"loss": last["loss"], **({} if last["dev_f1"] is None else {"val_f1": last["dev_f1"]})}


def _score(network: Network, dev: Inputs, features: Any) -> tuple[Scores, float | None]:
    """Score the network by its own emissions. While F1 is 0, also return its loss for each word."""
    chain, emissions = network.chain(), network.stages_of(features, ["emissions"])["emissions"]
    path = viterbi(emissions, dev.lengths, chain.constrained())
    scores = score(dev.sentences, network.labels.tagged(dev.sentences, path))
    if scores.f1:
        return scores, None
    allowed = network.labels.allowed_among_known(dev.sentences)
    return scores, -log_likelihood(emissions, dev.lengths, chain, allowed) / len(emissions)
