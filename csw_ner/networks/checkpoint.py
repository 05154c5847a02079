"""The state of a member after an epoch: all that is needed to go on as if nothing had happened."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.files.arrays import hash_arrays, load_arrays, save_arrays
from csw_ner.files.hashing import hash_value
from csw_ner.networks.batching import Batch
from csw_ner.networks.network import Network, weights_except
from csw_ner.networks.step import Trainer, view_of

logger = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """`history` has the loss and dev F1 of each finished epoch. With no `path`, nothing is written."""

    network: Network
    path: Path | None
    total_epochs: int
    history: list[dict[str, Any]] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)
    averaged: int = 0
    """How many epochs `best` is the mean of, if it is one."""
    stopped: bool = False
    """Whether a callback has ended this member's training."""
    _optimizer_state: Batch = field(default_factory=dict)

    def resume(self, is_scheduled: bool) -> None:
        """Take up the saved state. A run whose learning rates depend on its length cannot change that length."""
        if self.path is None or not self.path.exists():
            return
        try:
            arrays, notes = load_arrays(self.path)
            is_whole = notes.pop("checksum") == hash_value([hash_arrays(arrays), notes])
        except (ValueError, KeyError, TypeError, AttributeError):
            is_whole = False
        fault = "" if is_whole else "is damaged"
        if is_whole and len(notes["history"]) > self.total_epochs:
            fault = "has more epochs than are wanted"
        elif is_whole and is_scheduled and notes["total_epochs"] != self.total_epochs:
            fault = f"followed the learning rates of a run of {notes['total_epochs']} epochs"
        if fault:
            logger.warning("%s %s, so this member starts again.", self.path, fault)
            return
        self.history, self.averaged = notes["history"], notes["averaged"]
        self.stopped = notes["stopped"]
        parts = {
            part: {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(part)}
            for part in ("network", "optimizers", "best")
        }
        _assign(self._changing(), _in_order(parts["network"]))
        self.best, self._optimizer_state = _in_order(parts["best"]), parts["optimizers"]
        logger.info("Resuming after epoch %d", len(self.history))

    def resume_optimizers(self, trainer: Trainer) -> None:
        trainer.restore_optimizers(self._optimizer_state)
        self._optimizer_state = {}

    def remember_best(self) -> None:
        self.best = []  # or there would be two copies for a moment
        self.best = [weight.numpy() for weight in self.network.trainable_weights]

    def add_to_average(self, most: int) -> None:
        """Make `best` the mean of the latest epochs. It starts anew if it would hold more than `most`."""
        self.averaged = self.averaged + 1 if self.averaged < most else 1
        now = [weight.numpy() for weight in self.network.trainable_weights]
        earlier = self.best if self.averaged > 1 else now
        self.best = [mean + (new - mean) / self.averaged for mean, new in zip(earlier, now)]

    def restore_best(self) -> None:
        _assign(self.network.trainable_weights, self.best)

    def save(self, trainer: Trainer) -> None:
        if self.path is None:
            return
        parts = {"network": list(map(view_of, self._changing())), "best": self.best}
        arrays = {f"{part}/{i}": np.asarray(value) for part, values in parts.items() for i, value in enumerate(values)}
        arrays |= {f"optimizers/{name}": np.asarray(value) for name, value in trainer.optimizer_state().items()}
        notes: dict[str, Any] = {"history": self.history, "averaged": self.averaged, "stopped": self.stopped}
        notes["total_epochs"] = self.total_epochs
        save_arrays(self.path, arrays, {**notes, "checksum": hash_value([hash_arrays(arrays), notes])})

    def _changing(self) -> list[Any]:
        """Return the trained weights, and the states of dropout's random generators."""
        return weights_except(self.network.variables, self.network.non_trainable_weights)


def _in_order(numbered: Batch) -> list[np.ndarray]:
    return [numbered[str(number)] for number in range(len(numbered))]


def _assign(variables: list[Any], values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
