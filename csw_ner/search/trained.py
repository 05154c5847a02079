"""What a finished trial leaves for the search's model, and the folder in which that is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence
from csw_ner.files.arrays import load_arrays, save_arrays
from csw_ner.files.manifest import FolderFormat
from csw_ner.model.decoders import VoteDecoder
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.networks.batching import Batch
from csw_ner.networks.member import History
from csw_ner.networks.trained import RUNTIMES, TrainedMember
from csw_ner.training.line import ScoredRun
from csw_ner.training.plan import Plan

# Only a search of the same release resumes, so this follows the model's format and has no history of its own.
_FORMAT = FolderFormat("trial", MODEL_FORMAT.version)
_OUTPUTS, _PREDICTIONS = "dev.safetensors", "predictions.safetensors"


@dataclass(frozen=True, eq=False)
class Predictions:
    """A trial's answers for the scored sentences: those of dev, or those of each fold in turn."""

    labels: Labels
    probabilities: np.ndarray
    """Of each label at each word, by the vote of its members."""
    path: np.ndarray
    """The label that its own decoder gave each word."""
    outside_bias: float

    @classmethod
    def of(cls, runs: Sequence[ScoredRun], outputs: Sequence[Sequence[Batch]], model: Model) -> Self:
        """Join the runs' answers, in the labels of `model`. `outputs` has `emissions_of` each run."""
        labels, parts = model.labels, []
        for run, own in zip(runs, outputs):
            vote, lengths = VoteDecoder.of(run.model.members), np.array(list(map(len, run.predicted)))
            parts.append(labels.probabilities_from(vote.labels, np.exp(vote.emissions(own, lengths))))
        path = labels.ids(sentence for run in runs for sentence in run.predicted)
        return cls(labels, np.concatenate(parts), path, model.decoder.outside_bias)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with _FORMAT.opening(folder) as saved:
            arrays, notes = load_arrays(saved.file(_PREDICTIONS))
            return cls(Labels(notes["types"]), arrays["probabilities"], arrays["path"], notes["outside_bias"])


def emissions_of(model: Model, sentences: Sequence[Sentence]) -> list[Batch]:
    inputs = model.prepare(sentences)
    return [member.word_stages(inputs, ["emissions"]) for member in model.members]


@dataclass(frozen=True, eq=False)
class TrainedTrial:
    members: Sequence[TrainedMember]
    histories: Sequence[History]
    on_dev: Sequence[Batch]
    """Each member's emissions, if there is dev data, so that combining them runs no network."""
    provenance: dict[str, Any]
    """The parts of the plan's provenance that describe the worker."""

    def save(self, folder: Path, predictions: Predictions) -> None:
        runtimes = [member.runtime for member in self.members]
        fields = {"histories": self.histories, "runtimes": runtimes, "provenance": self.provenance}
        with _FORMAT.writing(folder, fields, force=True) as draft:
            for number, member in enumerate(self.members):
                member.save(draft / f"member-{number}")
            save_arrays(draft / _OUTPUTS, {str(n): stages["emissions"] for n, stages in enumerate(self.on_dev)})
            notes = {"types": predictions.labels.types, "outside_bias": predictions.outside_bias}
            arrays = {"probabilities": predictions.probabilities, "path": predictions.path}
            save_arrays(draft / _PREDICTIONS, arrays, notes)

    @classmethod
    def load(cls, folder: Path, plan: Plan, first: int) -> Self:
        """Open a trial's members as those of `plan`, from its member `first` on."""
        with _FORMAT.opening(folder) as saved:
            shared = plan.labels, plan.resources, plan.recipe.precision
            members = [
                RUNTIMES[runtime].load(saved.within(f"member-{number}"), plan.recipe.members[first + number], *shared)
                for number, runtime in enumerate(saved.manifest["runtimes"])
            ]
            emissions, _ = load_arrays(saved.file(_OUTPUTS))
            on_dev = [{"emissions": emissions[str(number)]} for number in range(len(emissions))]
            return cls(members, saved.manifest["histories"], on_dev, saved.manifest["provenance"])
