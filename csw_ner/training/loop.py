"""The epoch loop."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from csw_ner.crf.decoding import log_likelihood
from csw_ner.decoders.network import NetworkDecoder
from csw_ner.errors import InputError
from csw_ner.features.batching import Batch, plan_batches
from csw_ner.features.inputs import Inputs
from csw_ner.networks.config import MemberConfig
from csw_ner.networks.keras_model import MemberModel
from csw_ner.networks.network import Network, Phase
from csw_ner.progress import track
from csw_ner.scoring.metrics import Scores, score
from csw_ner.training.checkpoint import Checkpoint
from csw_ner.training.meter import Meter
from csw_ner.training.step import Trainer, trainer_for

logger = logging.getLogger(__name__)

_MOST_PASSES = 10


class Epoch(NamedTuple):
    """A finished epoch. Members count from 0, as in recipe keys, and epochs from 1."""

    member: int
    number: int
    loss: float
    dev_f1: float | None
    dev_scores: Scores | None = None
    dev_loss: float | None = None
    """For each word. It is measured only while dev F1 is 0, and so tells nothing."""
    seconds: float = 0.0
    """Of its optimizer steps."""
    megabytes: float = 0.0
    """The most memory that this phase's steps have taken, beyond the weights."""


def fit(
    network: Network,
    train: Inputs,
    dev: Inputs | None,
    *,
    member: int,
    seed: int,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    epoch_name: str = "epoch",
) -> list[dict[str, Any]]:
    """Train through the network's phases, and return each epoch's loss and dev F1.

    Each epoch draws from a generator of its own, so a resumed run ends exactly where an unbroken one does.
    """
    state = Checkpoint(network, checkpoint)
    phases = network.phases(train)
    total = sum(phase.epochs for phase in phases)
    state.resume(total)
    model = MemberModel(network, lambda sentences: Inputs(sentences, train.resources))
    hooks = keras.callbacks.CallbackList(list(callbacks), model=model, epochs=total, verbose=0)
    dev_features = cache(lambda: dev and network.featurizer.encode(dev))
    has_begun, before = False, 0
    for phase in phases:
        trainer = None
        for epoch in range(max(before, len(state.history)), before + phase.epochs):
            if state.stopped or _is_out_of_patience(network.config, state.history, total - phases[-1].epochs):
                break
            started = time.monotonic()
            rng = np.random.default_rng([seed, epoch])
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
            if on_epoch is not None:
                on_epoch(Epoch(member, epoch + 1, loss, dev_f1, dev_scores, dev_loss, meter.seconds, meter.megabytes))
        before += phase.epochs
    if len(state.history) < total:
        logger.info("Member %d stopped early, after %d of %d epochs", member, len(state.history), total)
    if state.best:
        state.restore_best()
    if has_begun:
        hooks.on_train_end(_logs(state.history))
    return state.history


def plan_epoch(phase: Phase, config: MemberConfig, rng: np.random.Generator) -> list[Callable[[], Batch]]:
    """A function that makes each batch. A small corpus is passed over again until the epoch has its steps."""
    plan: list[Callable[[], Batch]] = []
    for _ in range(_MOST_PASSES):
        features = phase.features(rng)
        plan += [partial(features.batch, numbers) for numbers in plan_batches(features.sizes, config.batch_size, rng)]
        if len(plan) >= config.min_steps:
            break
    return plan


def _train_epoch(trainer: Trainer, plan: Sequence[tuple[Callable[[], Batch], float]], hooks: Any, label: str) -> float:
    """The mean loss. `plan` has each batch, and its share of the learning rate."""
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


def _is_out_of_patience(config: MemberConfig, history: Sequence[dict[str, Any]], warm_up_epochs: int) -> bool:
    """Only the last phase counts, and only once some entity has been found: F1 can stay at 0 for several epochs."""
    scores = [epoch["dev_f1"] for epoch in history[warm_up_epochs:]]
    return bool(config.patience and any(scores)) and len(scores) - 1 - scores.index(max(scores)) >= config.patience


def _logs(history: Sequence[dict[str, Any]]) -> dict[str, float]:
    """Under the names that Keras gives to such values."""
    last = history[-1]
    return {"loss": last["loss"], **({} if last["dev_f1"] is None else {"val_f1": last["dev_f1"]})}


def _score(network: Network, dev: Inputs, features: Any) -> tuple[Scores, float | None]:
    """One network alone, by its own emissions."""
    decoder, emissions = NetworkDecoder.of([network]), network.stages_of(features, ["emissions"])["emissions"]
    scores = score(dev.sentences, decoder.label(dev.sentences, emissions))
    if scores.f1:
        return scores, None
    allowed = network.labels.allowed_among_known(dev.sentences)
    return scores, -log_likelihood(emissions, dev.lengths, decoder.chain, allowed) / len(emissions)
