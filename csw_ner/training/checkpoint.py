"""The state of a member after an epoch: all that is needed to go on as if nothing had happened."""

import logging
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from csw_ner.networks.base import Group, Network
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.storage.hashing import hash_value

logger = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """`history` has the loss and dev F1 of each finished epoch. With no `path`, nothing is written."""

    network: Network
    path: Path | None
    history: list[dict[str, Any]] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)
    _optimizer_state: list[np.ndarray] = field(default_factory=list)

    def resume(self) -> None:
        if self.path is None or not self.path.exists():
            return
        try:
            arrays, notes = load_arrays(self.path)
            is_whole = notes["checksum"] == _checksum(arrays, notes["history"])
        except (ValueError, KeyError, TypeError):
            is_whole = False
        if not is_whole:
            logger.warning("%s is damaged, so this member starts again.", self.path)
            return
        self.history = notes["history"]
        parts = {
            part: [arrays[f"{part}/{i}"] for i in range(sum(name.startswith(part) for name in arrays))]
            for part in ("network", "optimizers", "best")
        }
        _assign(self._changing(), parts["network"])
        self.best, self._optimizer_state = parts["best"], parts["optimizers"]
        logger.info("Resuming after epoch %d", len(self.history))

    def resume_optimizers(self, groups: list[Group]) -> None:
        _assign(_optimizer_variables(groups), self._optimizer_state)
        self._optimizer_state = []

    def remember_best(self) -> None:
        self.best = [weight.numpy() for weight in self.network.trainable_weights]

    def add_to_average(self, count: int) -> None:
        """Make `best` the mean of the last `count` epochs, from that of the ones before this."""
        now = [weight.numpy() for weight in self.network.trainable_weights]
        self.best = [mean + (new - mean) / count for mean, new in zip(self.best or now, now)]

    def restore_best(self) -> None:
        _assign(self.network.trainable_weights, self.best)

    def save(self, groups: list[Group]) -> None:
        if self.path is None:
            return
        parts = {"network": self._changing(), "optimizers": _optimizer_variables(groups), "best": self.best}
        arrays = {f"{part}/{i}": np.asarray(value) for part, values in parts.items() for i, value in enumerate(values)}
        save_arrays(self.path, arrays, {"history": self.history, "checksum": _checksum(arrays, self.history)})

    def _changing(self) -> list[Any]:
        """The trained weights, and the states of dropout's random generators."""
        frozen = {id(weight) for weight in self.network.non_trainable_weights}
        return [variable for variable in self.network.variables if id(variable) not in frozen]


def _checksum(arrays: dict[str, np.ndarray], history: list[dict[str, Any]]) -> str:
    contents = {name: [a.shape, a.dtype.name, sha256(a.tobytes()).hexdigest()] for name, a in arrays.items()}
    return hash_value([contents, history])


def _optimizer_variables(groups: list[Group]) -> list[Any]:
    return [variable for group in groups for variable in group.optimizer.variables]


def _assign(variables: list[Any], values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
