"""The parts of a trained model, and the folder that they are saved as."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csw_ner.corpus.labels import Labels
from csw_ner.corpus.sentence import Sentence, hash_sentences
from csw_ner.corpus.splits import is_mostly_in
from csw_ner.crf.decoding import word_probabilities
from csw_ner.errors import InputError
from csw_ner.files.arrays import hash_arrays
from csw_ner.files.atomic import is_inside
from csw_ner.files.hashing import hash_value
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import FolderFormat, SavedFolder
from csw_ner.files.protection import CARD, MANIFEST
from csw_ner.limits import check_type_count
from csw_ner.model.card import model_card, read_card, write_card
from csw_ner.model.cascading import run_members
from csw_ner.model.decoder import Calibration, Decoder
from csw_ner.model.decoders import DECODERS
from csw_ner.model.languages import LanguageTagger
from csw_ner.model.recipe import Precision, Recipe, recipe_of
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.trained import RUNTIMES, TrainedMember
from csw_ner.resources.collection import Resources
from csw_ner.resources.hub import without_paths
from csw_ner.runtime import describe_setup

MODEL_FORMAT = FolderFormat("model", version=4)


_LARGE = "large"


class Fallback(NamedTuple):
    """The large one of two models. It tags the sentences that the small one doubts more than `threshold`."""

    model: "Model"
    threshold: float


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    resources: Resources
    members: Sequence[TrainedMember]
    decoder: Decoder
    casing: str
    """`keep` or `lower`, which the recipe may have left to the training data."""
    record: dict[str, Any] = field(default_factory=dict)
    origin: str = ""
    """What it was opened as, if it has not been changed since."""
    fingerprint: str = ""
    """The hash of what it was opened from, if it has not been changed since."""
    card: str = ""
    """The model card that it came with."""
    fallback: Fallback | None = None
    """With one it is a cascade of two models, and its other parts are the small model's."""
    languages: LanguageTagger | None = None
    """It is there if the training data had language ids. If that had no entities, there are no `members`."""

    @property
    def models(self) -> list["Model"]:
        """This model, and those that it passes sentences on to. The last is the most accurate."""
        return [self, *(self.fallback.model.models if self.fallback else ())]

    def with_each(self, change: Callable[["Model"], "Model"]) -> "Model":
        """Return a copy with a change made to each of `models`."""
        fallback = self.fallback and self.fallback._replace(model=self.fallback.model.with_each(change))
        return replace(change(self), fallback=fallback)

    def check_is_single(self, job: str) -> None:
        if self.fallback:
            raise InputError(f"This cascade is two models, and cannot be {job}. Use those that it was made from.")
        if not self.members:
            raise InputError(f"This model knows only languages, and cannot be {job}.")

    def was_trained_on(self, sentences: Sequence[Sentence]) -> bool:
        """Whether its record shows that it, or a model that it was made from, learned from most of these sentences."""
        files = Counter(sentence.origin["file"]["sha256"] for sentence in sentences if sentence.origin)
        for record in (model.record for model in self.models):
            origins = filter(None, (record.get("provenance") or {}).get("train", ()))
            in_its_files = sum(files[sha256] for sha256 in {origin["file"]["sha256"] for origin in origins})
            if (
                2 * in_its_files > len(sentences)
                or record.get("inputs", {}).get("train") == hash_sentences(sentences)
                or any(is_mostly_in(sketch, sentences) for sketch in record.get("sketches", ()))
            ):
                return True
        return False

    @property
    def labels(self) -> Labels:
        return self.decoder.labels

    @property
    def weight_count(self) -> int:
        return sum(array.size for member in self.members for array in member.arrays.values())

    def content_hash(self) -> str:
        if self.fingerprint:
            return self.fingerprint
        weights = [hash_arrays(member.arrays) for member in self.members]
        weights += [hash_arrays({"languages": self.languages.weights})] if self.languages else []
        return hash_value(
            [
                self.recipe.model_dump(),
                self.record,
                weights,
                self.resources.gazetteer.fingerprint,
                self.decoder.outside_bias,
                *([self.fallback.threshold, self.fallback.model.content_hash()] if self.fallback else []),
            ]
        )

    def changed(self, **parts: Any) -> "Model":
        """Return a copy with other parts.

        It is then neither what was opened, nor what its record of training would make again.
        """
        record = {**self.record, "changed_after_training": True}
        return replace(self, **parts, record=record, origin="", fingerprint="")

    def prepare(self, sentences: Sequence[Sentence]) -> Inputs:
        return Inputs.prepare(sentences, self.resources, self.casing)

    def emissions(self, inputs: Inputs) -> np.ndarray:
        """Return the decoder's score for each label at each word."""
        if not inputs.sentences:
            return np.zeros((0, len(self.labels)))
        return run_members(self.members, self.decoder, inputs)[0]

    def word_probabilities(self, sentences: Sequence[Sentence], labels: Labels) -> np.ndarray:
        """Return the probability of each of `labels` at each word. A type that `labels` lacks counts as `O`."""
        inputs = self.prepare(sentences)
        own = word_probabilities(self.emissions(inputs), inputs.lengths, self.decoder.chain.constrained())
        return labels.probabilities_from(self.labels, own)

    def card_at(self, path: StrPath) -> str:
        """Return its card for the folder `path`, which keeps what the user wrote in a card that is there already."""
        existing = read_card(Path(path) / CARD)
        with suppress(OSError, ValueError, LookupError):
            if json.loads((Path(path) / MANIFEST).read_bytes())["generated_card"] == hash_value(existing):
                existing = ""
        return self._card_with(existing)

    def _card_with(self, edited: str) -> str:
        ids = self.languages.ids if self.languages else ()
        return model_card(without_paths(self.recipe.model_dump()), self.labels, ids, self.record, self.card, edited)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        fields = {
            "recipe": without_paths(self.recipe.model_dump()),
            "generated_card": hash_value(self._card_with("")),
            "casing": self.casing,
            "outside_bias": self.decoder.outside_bias,
            "min_doubt": self.decoder.min_doubt,
            "inside_opens": self.decoder.inside_opens,
            "labels": self.labels.names,
            "runtimes": [member.runtime for member in self.members],
            "calibration": asdict(self.decoder.calibration),
            "libraries": describe_setup()["versions"],
            "record": self.record,
            **({"threshold": self.fallback.threshold} if self.fallback else {}),
        }
        with MODEL_FORMAT.writing(path, fields, force=force) as folder:
            write_card(folder, self.card_at(path))
            self.resources.save(folder)
            for number, member in enumerate(self.members):
                member.save(folder / f"member-{number}")
            self.decoder.save(folder)
            if self.languages:
                self.languages.save(folder)
            if self.fallback:
                self.fallback.model.save(folder / _LARGE)
                (folder / _LARGE / CARD).unlink()  # the cascade's own card holds it

    @classmethod
    def load(cls, path: StrPath, precision: Precision | None = None) -> "Model":
        with MODEL_FORMAT.opening(path) as saved:
            return cls._from_folder(saved, precision)

    @classmethod
    def _from_folder(cls, saved: SavedFolder, precision: Precision | None) -> "Model":
        manifest, changes = saved.manifest, {"precision": precision} if precision else None
        recipe = recipe_of(manifest["recipe"], str(saved.path)).with_values(changes)
        labels = Labels.from_names(manifest["labels"])
        check_type_count(labels.types, str(saved.path))
        resources = Resources.load(saved, recipe.resources)
        runtimes = manifest.get("runtimes", ["keras"] * len(recipe.members))  # version 1 knew no other
        members = [
            RUNTIMES[runtime].load(saved.within(f"member-{number}"), config, labels, resources, recipe.precision)
            for number, (config, runtime) in enumerate(zip(recipe.members if runtimes else (), runtimes, strict=True))
        ]
        # Before version 3, the fitted values stood in the recipe.
        decoder = replace(
            DECODERS[recipe.decoder.kind].load(members, saved),
            outside_bias=float(manifest.get("outside_bias", recipe.decoder.outside_bias)),
            min_doubt=float(manifest.get("min_doubt", 0)),
            calibration=Calibration(**{key: float(value) for key, value in manifest.get("calibration", {}).items()}),
            inside_opens=bool(manifest.get("inside_opens")),
        )
        casing = manifest.get("casing", recipe.text.casing)
        card = read_card(saved.path / CARD) if is_inside(saved.path, CARD) else ""
        fallback = None
        if "threshold" in manifest:
            fallback = Fallback(cls.load(saved.subfolder(_LARGE), precision), float(manifest["threshold"]))
        model = cls(recipe, resources, members, decoder, casing, manifest["record"], card=card, fallback=fallback)
        return replace(model, languages=LanguageTagger.load(saved))
