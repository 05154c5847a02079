"""The resources and features of a job, which later jobs in the same process may share."""

from collections.abc import Sequence

from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.features.inputs import Inputs
from csw_ner.features.resources import Resources
from csw_ner.training.job import Job

_MOST_CORPORA = 12


class Prepared:
    """For jobs that have the same source and the same lists beside their recipes, as the trials of a search do."""

    def __init__(self) -> None:
        self._resources: dict[str, Resources] = {}
        self._inputs: dict[tuple[str, str], Inputs] = {}

    def inputs(self, job: Job, sentences: Sequence[Sentence]) -> Inputs:
        if (names := job.recipe.resources.model_dump_json()) not in self._resources:
            self._resources, self._inputs = {names: job.gather_resources()}, {}
        if (key := (hash_sentences(sentences), job.casing)) not in self._inputs:
            if len(self._inputs) == _MOST_CORPORA:
                self._inputs.clear()
            self._inputs[key] = Inputs.prepare(sentences, self._resources[names], job.casing, reused=True)
        return self._inputs[key]
