"""Training with crfsuite. Only arrays come out: its own model file crashes the process when it is damaged."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csw_ner.progress import progress_bar

Example = tuple[Sequence[dict[str, float] | list[str]], Sequence[int]]
"""One sentence: each word's features, by their numbers as strings and with or without values, and its label."""


@dataclass(frozen=True)
class CrfWeights:
    state: np.ndarray
    """Features by labels."""
    transitions: np.ndarray
    seen: np.ndarray
    """Which labels the training data had. crfsuite knows no others, and would never predict them."""
    loss: float
    """The penalized negative log-likelihood of all the examples."""

    @property
    def bias(self) -> np.ndarray:
        """A score for each label that rules out those that were never seen."""
        return np.where(self.seen, 0, -1e4).astype(np.float32)


def fit_crf(
    examples: Iterable[Example], shape: tuple[int, int], *, c1: float, c2: float, iterations: int
) -> CrfWeights:
    """Fit by L-BFGS. `shape` counts the features and the labels. `examples` are read once, as a stream."""
    import pycrfsuite

    with (
        tempfile.TemporaryDirectory(dir=_plain_temporary_folder()) as scratch,
        progress_bar("crfsuite", iterations) as advance,
    ):

        class Trainer(pycrfsuite.Trainer):
            def message(self, message: str) -> None:
                if self.logparser.feed(message) == "iteration":
                    advance(1)

        # By default crfsuite drops each feature whose values sum below zero, as half of all tanh units do.
        kept = {"feature.minfreq": -1e30, "feature.possible_transitions": True}
        trainer = Trainer("lbfgs", {"c1": c1, "c2": c2, "max_iterations": iterations, **kept})
        for features, labels in examples:
            trainer.append(features, list(map(str, labels)))
        trainer.train(file := str(Path(scratch) / "model.crfsuite"))
        with (tagger := pycrfsuite.Tagger()).open(file):
            learned = tagger.info()
    state, transitions = np.zeros(shape, np.float32), np.zeros((shape[1], shape[1]), np.float32)
    for matrix, weights in ((state, learned.state_features), (transitions, learned.transitions)):
        for (row, column), weight in weights.items():
            matrix[int(row), int(column)] = weight
    seen = np.isin(np.arange(shape[1]), list(map(int, learned.labels)))
    return CrfWeights(state, transitions, seen, (trainer.logparser.last_iteration or {}).get("loss", 0.0))


def _plain_temporary_folder() -> str:
    """Return a temporary folder whose path is ASCII.

    On Windows, crfsuite writes nothing to a path with an accent, and the usual folder has the user's name in it.
    """
    usual = tempfile.gettempdir()
    others = (os.environ.get("PUBLIC", ""), os.environ.get("PROGRAMDATA", ""))
    return next((folder for folder in (usual, *others) if folder.isascii() and os.access(folder, os.W_OK)), usual)
