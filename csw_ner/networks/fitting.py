"""How a neural network trains itself, in either framework: any continued pretraining, and the epoch loop."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from csw_ner.corpus.scoring import Scores, score
from csw_ner.corpus.sentence import hash_sentences
from csw_ner.crf.decoding import Chain, log_likelihood, viterbi
from csw_ner.errors import InputError
from csw_ner.files.arrays import map_arrays, save_arrays
from csw_ner.networks.batching import Batch
from csw_ner.networks.checkpoint import Checkpoint
from csw_ner.networks.config import NetworkConfig
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import kind_of
from csw_ner.networks.member import Epoch, History, MemberTask, example_batch
from csw_ner.networks.meter import Meter
from csw_ner.networks.schedule import Hooks, Phase, Trainable, Trainer, constant_rate
from csw_ner.networks.trained import KerasMember, TrainedMember
from csw_ner.progress import track
from csw_ner.resources.cache import cached
from csw_ner.runtime import free_memory, wants_bfloat16

logger = logging.getLogger(__name__)

_SENTENCES_TO_CHECK = 4
# Not the recipe's seed, so that runs of any seed share the work.
_PRETRAINING_SEED = 0


def train_network(task: MemberTask) -> tuple[TrainedMember, History]:
    """Train a network from nothing or from its source, and return its weights as plain arrays."""
    blocks = _pretrained_blocks(task, task.pretraining_text) if task.pretraining_text else None
    schedule = start_network(task)
    if blocks is not None:
        schedule.start_encoder_at(blocks.items())
    free_memory()
    history = fit(schedule.network, schedule.phases(), task)
    free_memory()
    member = _as_arrays(schedule.network, task)
    if not task.callbacks:
        schedule.network.close()
    return member, history


def start_network(task: MemberTask) -> Any:
    """Return the `Schedule` of a new network in the task's framework, which has its first weights."""
    kind = kind_of(task.config)
    is_twin = isinstance(task.config, NetworkConfig) and task.config.framework == "torch"
    network_class = resolve_name(f"{__package__}.twins:TwinNetwork") if is_twin else kind.part("network")
    network = network_class.for_training(task, kind.part("schedule").featurizer_for(task))
    schedule = kind.part("schedule")(network, task.train, task.source)
    schedule.start(task.seed)
    return schedule


def _pretrained_blocks(task: MemberTask, text: Inputs) -> Batch:
    """Return a transformer's layers after masked-language training on the text, in Keras. They are cached."""
    kind = kind_of(task.config)
    language_model, featurizer_class = kind.part("language_model"), kind.part("featurizer")
    config = language_model.config_for(task.config)
    featurizer = featurizer_class.fit(config, task.labels, text)

    def pretrain(path: Path) -> None:
        logger.info("Member %d continues its pretraining on %s sentences", task.number, f"{len(text.sentences):,}")
        language_model.begin_run(_PRETRAINING_SEED)
        network = language_model(featurizer, text, task.precision)
        checkpoint = task.checkpoint and task.checkpoint.with_stem(f"pretraining-{task.number}")
        own = MemberTask(config, network.labels, text, None, task.number, _PRETRAINING_SEED, checkpoint=checkpoint)
        fit(network, network.phases(), own, "pretraining epoch")
        save_arrays(path, network.trained_blocks())
        network.close()

    encoder = [featurizer_class.check(config), config.model_dump(exclude={"encoder"})]
    key = [encoder, wants_bfloat16(task.precision), featurizer.kept_token_kinds, hash_sentences(text.sentences)]
    return cached("pretrained", key, pretrain, map_arrays)


def _as_arrays(network: Trainable, task: MemberTask) -> TrainedMember:
    """Return the network as plain arrays. If it is small, check that ONNX Runtime gives the same scores."""
    featurizer, resources = network.featurizer, task.train.resources
    example = example_batch(featurizer, resources)
    member = KerasMember(network.config, network.labels, featurizer, network.get_arrays(), example, task.precision)
    served = member.in_usual_runtime()
    if served is not member:
        few = Inputs(task.train.sentences[:_SENTENCES_TO_CHECK], resources)
        ours, graphs = network.stages_of(featurizer.encode(few), ["emissions"]), served.word_stages(few, ["emissions"])
        if not np.allclose(graphs["emissions"], ours["emissions"], 1e-3, 1e-3):
            raise InputError(
                f"The {task.config.network} network and its ONNX graph disagree. A change to one needs making in both."
            )
    return served


def fit(network: Trainable, phases: Sequence[Phase], task: MemberTask, epoch_name: str = "epoch") -> History:
    """Train through the phases, and return each epoch's loss and dev F1.

    Each epoch draws from a generator of its own, so a resumed run ends exactly where an unbroken one does.
    """
    dev, member, total = task.dev, task.number, sum(phase.epochs for phase in phases)
    state = Checkpoint(network, task.checkpoint, total)
    state.resume(is_scheduled=any(phase.rate is not constant_rate for phase in phases))
    hooks = network.hooks(task.callbacks, task.train.resources, total) if task.callbacks else Hooks()
    dev_features = cache(lambda: dev and network.featurizer.encode(dev))
    before = 0
    for phase in phases:
        trainer = None
        for epoch in range(max(before, len(state.history)), before + phase.epochs):
            if state.stopped or _is_out_of_patience(network.config, state.history, total - phases[-1].epochs):
                break
            started = time.monotonic()
            rng = np.random.default_rng([task.seed, epoch])
            plan = phase.plan_epoch(network.config, rng)
            if trainer is None:
                meter, trainer = Meter(), network.trainer(phase.groups, plan[0]())
                if epoch > before:
                    state.resume_optimizers(trainer)
            label = f"Member {member}, {epoch_name} {epoch + 1}/{total}"
            done = (epoch - before + (np.arange(len(plan)) + 0.5) / len(plan)) / phase.epochs
            hooks.begin_epoch(trainer, epoch, len(plan))
            trainer.begin_epoch(int(rng.integers(2**31)))
            with meter.measuring():
                loss = _train_epoch(trainer, list(zip(plan, map(phase.rate, done))), hooks, label)
            dev_scores, dev_loss = (None, None) if dev is None else _score(network, dev, dev_features())
            dev_f1 = None if dev_scores is None else dev_scores.f1
            _keep_weights(state, dev_f1, epochs_to_average=epoch + 1 - total + math.ceil(phases[-1].epochs / 2))
            state.history.append({"loss": loss, "dev_f1": dev_f1})
            hooks.end_epoch(state.history)
            state.stopped = hooks.wants_to_stop
            state.save(trainer)
            scored = "" if dev_f1 is None else f", dev F1 {100 * dev_f1:.2f}"
            logger.info("%s: loss %.4f%s, %.0f s", label, loss, scored, time.monotonic() - started)
            if task.on_epoch is not None:
                costs = meter.seconds, meter.megabytes
                task.on_epoch(Epoch(member, epoch + 1, loss, dev_f1, dev_scores, dev_loss, *costs))
        if trainer is not None and not task.callbacks:  # a callback may have kept the model
            trainer.close()
        before += phase.epochs
    if len(state.history) < total:
        logger.info("Member %d stopped early, after %d of %d epochs", member, len(state.history), total)
    network.assign(state.best.items())
    hooks.end(state.history)
    return state.history


def _train_epoch(
    trainer: Trainer, plan: Sequence[tuple[Callable[[], Batch], float]], hooks: Hooks, label: str
) -> float:
    """Train one epoch, and return its mean loss. `plan` has each batch, and its share of the learning rate."""
    losses = []
    for index, (batch, rate) in enumerate(track(plan, label)):
        hooks.begin_step(index)
        losses.append(trainer.step(batch(), rate))
        if not math.isfinite(losses[-1]):
            raise InputError(f"{label}: training diverged (loss {losses[-1]}). Lower the learning rate.")
        hooks.end_step(index, losses[-1])
        if hooks.wants_to_stop:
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


def _score(network: Trainable, dev: Inputs, features: Any) -> tuple[Scores, float | None]:
    """Score the network by its own emissions. While F1 is 0, also return its loss for each word."""
    weights = network.get_arrays(name for name in network.shapes() if name.startswith("crf/"))
    chain, emissions = (
        Chain.in_weights(weights, len(network.labels)),
        network.stages_of(features, ["emissions"])["emissions"],
    )
    path = viterbi(emissions, dev.lengths, chain.constrained())
    scores = score(dev.sentences, network.labels.tagged(dev.sentences, path))
    if scores.f1:
        return scores, None
    allowed = network.labels.allowed_among_known(dev.sentences)
    return scores, -log_likelihood(emissions, dev.lengths, chain, allowed) / len(emissions)
