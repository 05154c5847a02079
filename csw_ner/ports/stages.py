"""Our side of a comparison: a member's stages for some sentences, and which stage is computed from which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from csw_ner.corpus.sentence import Sentence
from csw_ner.model.model import Model
from csw_ner.networks.batching import Batch, Features, starts_of
from csw_ner.ports.padding import Reader, padded_batch, readers
from csw_ner.ports.sides import SENTENCES_AT_ONCE, Sides

_STAGE_OF_LAYER = {
    "word_embedding": "words",
    "pos_embedding": "words",
    "dense_0": "context",
    "dense_1": "activations",
    "categorization": "emissions",
    "emission": "emissions",
    "crf": "loss",
}


@dataclass(eq=False)
class Run:
    """One member, on some sentences."""

    model: Model
    sides: Sides
    sentences: Sequence[Sentence]

    @cached_property
    def features(self) -> Features:
        features: Features = self.sides.member.featurizer.encode(self.model.prepare(self.sentences))
        return features

    @cached_property
    def batch(self) -> Batch:
        return self.features.batch(np.arange(len(self.features.lengths)))

    @cached_property
    def window_lengths(self) -> np.ndarray:
        """The subwords of each of a transformer's windows."""
        lengths: np.ndarray = (self.batch["grid"] >= 0).sum(axis=1)
        return lengths

    @property
    def can_be_padded(self) -> bool:
        return "grid" not in self.batch or len(self.batch["grid"]) == len(self.sentences)

    def padded(self, targets: Batch | None = None) -> Batch:
        encoder = getattr(self.sides.member.featurizer, "encoder", None)
        return padded_batch(self.batch | (targets or {}), self.features.lengths, encoder.pad_token_id if encoder else 0)

    @cached_property
    def stages(self) -> dict[str, "Stage"]:
        """From the first to the last, under their names within the member."""
        return {name: Stage(self, name, rows) for name, rows in self.arrays().items()}

    def arrays(self, exact: bool = False) -> Batch:
        run = self.sides.exact_stages if exact else partial(self.sides.member.run, stages=None)
        numbers = np.arange(len(self.features.lengths))
        starts = range(0, len(numbers), SENTENCES_AT_ONCE)
        parts = [run(self.features.batch(numbers[start : start + SENTENCES_AT_ONCE])) for start in starts]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def stage_of(self, weight: str) -> str:
        """Return the first stage that a weight bears on, or `loss`."""
        layer = weight.partition("/")[0]
        stage = _STAGE_OF_LAYER.get(layer, layer)
        return stage if stage in self.stages or stage == "loss" else "activations"


@dataclass(eq=False)
class Stage:
    run: Run
    own_name: str
    rows: np.ndarray

    @property
    def name(self) -> str:
        return self.run.sides.prefix + self.own_name

    @property
    def is_by_subword(self) -> bool:
        return self.own_name == "embeddings" or self.own_name.startswith("layer_")

    @cached_property
    def lengths(self) -> np.ndarray:
        """The rows of each sentence, or of each window."""
        return self.run.window_lengths if self.is_by_subword else self.run.features.lengths

    @cached_property
    def parents(self) -> list["Stage"]:
        """The stages that it is computed from."""
        stages, names = self.run.stages, list(self.run.stages)
        gate_reads = "words" if getattr(self.run.sides.member.config, "gate", "") == "word" else "bilstm"
        special = {
            "char_cnn": [],
            "gazetteer_encoder": [],
            "gate": [gate_reads, "encoded", "gazetteer_encoder"],
            "mixed": ["bilstm", "char_cnn", "gate"],
            "emissions": ["activations"],
            **({"activations": ["encoded", "gazetteer_encoder", "gate"]} if "encoded" in stages else {}),
        }
        wanted = special.get(self.own_name, names[: names.index(self.own_name)][-1:])
        return [stages[name] for name in wanted if name in stages]

    @cached_property
    def ancestors(self) -> set["Stage"]:
        return {stage for parent in self.parents for stage in (parent, *parent.ancestors)}

    def readers(self, shape: tuple[int, ...]) -> Iterator[Reader]:
        """Yield each way to read this stage from an array of that shape."""
        batch, width = self.run.batch, self.rows.shape[1]
        yield from readers(shape, self.lengths, width)
        if self.own_name == "emissions" and "grid" in batch:  # `transformers` scores every subword
            for read in readers(shape, self.run.window_lengths, width):
                yield partial(_at_words, read, batch["first_subwords"])

    def mistakes_subwords(self, shape: tuple[int, ...]) -> bool:
        """Whether this stage has a row for each word, and an array of that shape likelier has one for each subword."""
        if self.is_by_subword or "grid" not in self.run.batch or self.own_name == "emissions":
            return False
        return any(readers(shape, self.run.window_lengths, self.rows.shape[1]))

    def aligned(self, theirs: np.ndarray) -> np.ndarray:
        """Return a port's rows as they are compared. A constant in a row of emissions changes no tag and no loss."""
        if self.own_name != "emissions":
            return theirs
        with np.errstate(invalid="ignore"):
            totals = [np.logaddexp.reduce(rows, axis=1, keepdims=True) for rows in (self.rows, theirs)]
            return np.asarray(theirs + (totals[0] - totals[1]))

    def sentence_rows(self, row: int) -> tuple[int, slice]:
        """Return the number, among the run's features, of the sentence that has this row, and all of its rows."""
        sizes = self.run.features.sizes if self.is_by_subword else self.run.features.lengths
        number = int(np.searchsorted(np.cumsum(sizes), row, side="right"))
        return number, slice(start := starts_of(sizes)[number], start + sizes[number])

    def word_at(self, row: int) -> tuple[Sentence, int]:
        if self.is_by_subword:
            sentence, _ = self.sentence_rows(row)
            first = starts_of(self.run.features.lengths)[sentence]
            row = max(int(np.searchsorted(self.run.batch["first_subwords"], row, side="right")) - 1, first)
        ends = np.cumsum(list(map(len, self.run.sentences)))
        number = int(np.searchsorted(ends, row, side="right"))
        return self.run.sentences[number], int(row - ends[number] + len(self.run.sentences[number]))


def _at_words(read: Reader, first_subwords: np.ndarray, array: np.ndarray) -> np.ndarray:
    rows: np.ndarray = read(array)[first_subwords]
    return rows
