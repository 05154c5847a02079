"""The epoch loop."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csw_ner.errors import InputError
from csw_ner.features.batching import plan_batches
from csw_ner.features.inputs import Inputs
from csw_ner.networks.base import Network
from csw_ner.progress import track
from csw_ner.scoring.metrics import score
from csw_ner.tagging.decoder import Decoder
from csw_ner.training.checkpoint import Checkpoint
from csw_ner.training.step import compile_step

logger = logging.getLogger(__name__)


class Epoch(NamedTuple):
    """A finished epoch. Members count from 0, as in recipe keys, and epochs from 1."""

    member: int
    number: int
    loss: float
    dev_f1: float | None


def fit(
    network: Network,
    train: Inputs,
    dev: Inputs | None,
    *,
    member: int,
    seed: int,
    checkpoint: Path | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> list[dict[str, Any]]:
    """Train through the network's phases, and return each epoch's loss and dev F1.

    Each epoch draws from a generator of its own, so a resumed run ends exactly where an unbroken one does.
    """
    state = Checkpoint(network, checkpoint)
    phases = network.phases(train)
    total = sum(phase.epochs for phase in phases)
    state.resume(total)
    first_averaged = total - math.ceil(phases[-1].epochs / 2)
    before = 0
    for phase in phases:
        step = None
        for epoch in range(max(before, len(state.history)), before + phase.epochs):
            started = time.monotonic()
            rng = np.random.default_rng([seed, epoch])
            features = phase.features(rng)
            batches = plan_batches(features.sizes, network.config.batch_size, rng)
            if step is None:
                groups = phase.groups()
                step = compile_step(network, groups, features.batch(batches[0]), network.config.clip_norm)
                if epoch > before:
                    state.resume_optimizers(groups)
            label = f"Member {member}, epoch {epoch + 1}/{total}"
            losses = []
            for index, sentences in enumerate(track(batches, label)):
                done = (epoch - before + (index + 0.5) / len(batches)) / phase.epochs
                losses.append(step(features.batch(sentences), phase.rate(done)))
                if not math.isfinite(losses[-1]):
                    raise InputError(f"{label}: training diverged (loss {losses[-1]}). Lower the learning rate.")
            loss, dev_f1 = float(np.mean(losses)), None if dev is None else member_f1(network, dev)
            is_best = dev_f1 is not None and all(dev_f1 >= earlier["dev_f1"] for earlier in state.history)
            if is_best and network.config.keep == "best":
                state.remember_best()
            if network.config.keep == "average" and epoch >= first_averaged:
                state.add_to_average(epoch + 1 - first_averaged)
            state.history.append({"loss": loss, "dev_f1": dev_f1})
            state.save(groups)
            scored = "" if dev_f1 is None else f", dev F1 {100 * dev_f1:.2f}"
            logger.info("%s: loss %.4f%s, %.0f s", label, loss, scored, time.monotonic() - started)
            if on_epoch is not None:
                on_epoch(Epoch(member, epoch + 1, loss, dev_f1))
        before += phase.epochs
    if state.best:
        state.restore_best()
    return state.history


def member_f1(network: Network, dev: Inputs) -> float:
    """The F1 of one network alone, by its own emissions."""
    decoder = Decoder.of_members([network])
    emissions = decoder.emissions([network.word_stages(dev, [decoder.stage])])
    return score(dev.sentences, decoder.label(dev.sentences, emissions)).f1
