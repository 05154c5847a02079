"""The state of a member after an epoch: all that is needed to go on as if nothing had happened."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.files.arrays import hash_arrays, load_arrays, save_arrays
from csw_ner.files.hashing import hash_value
from csw_ner.networks.batching import Batch
from csw_ner.networks.schedule import Trainable, Trainer

logger = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """`history` has the loss and dev F1 of each finished epoch. With no `path`, nothing is written."""

    network: Trainable
    path: Path | None
    total_epochs: int
    history: list[dict[str, Any]] = field(default_factory=list)
    best: Batch = field(default_factory=dict)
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
        self.network.restore_state(parts["network"])
        self.best, self._optimizer_state = parts["best"], parts["optimizers"]
        logger.info("Resuming after epoch %d", len(self.history))

    def resume_optimizers(self, trainer: Trainer) -> None:
        trainer.restore_optimizers(self._optimizer_state)
        self._optimizer_state = {}

    def remember_best(self) -> None:
        self.best = {}  # or there would be two copies for a moment
        self.best = self.network.get_arrays(self.network.trained_names())

    def add_to_average(self, most: int) -> None:
        """Make `best` the mean of the latest epochs. It starts anew if it would hold more than `most`."""
        self.averaged = self.averaged + 1 if self.averaged < most else 1
        now = self.network.get_arrays(self.network.trained_names())
        earlier = self.best if self.averaged > 1 else now
        self.best = {name: mean + (now[name] - mean) / self.averaged for name, mean in earlier.items()}

    def save(self, trainer: Trainer) -> None:
        if self.path is None:
            return
        parts = {"network": self.network.changing_state(), "best": self.best, "optimizers": trainer.optimizer_state()}
        arrays = {f"{part}/{name}": np.asarray(value) for part, own in parts.items() for name, value in own.items()}
        notes: dict[str, Any] = {"history": self.history, "averaged": self.averaged, "stopped": self.stopped}
        notes["total_epochs"] = self.total_epochs
        save_arrays(self.path, arrays, {**notes, "checksum": hash_value([hash_arrays(arrays), notes])})
