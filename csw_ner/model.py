"""The parts of a trained model, and the folder that they are saved as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from csw_ner import __version__
from csw_ner.corpus.sentence import Sentence
from csw_ner.corpus.tags import bio_labels
from csw_ner.model_format import MODEL_FORMAT
from csw_ner.networks.base import Network
from csw_ner.networks.inputs import Inputs
from csw_ner.networks.kinds import NETWORKS
from csw_ner.networks.resources import Resources
from csw_ner.recipes.loading import load_recipe
from csw_ner.recipes.schema import Precision, Recipe
from csw_ner.runtime import use_exact_arithmetic
from csw_ner.storage.arrays import load_arrays, save_arrays
from csw_ner.storage.lines import StrPath
from csw_ner.training.decoder import Decoder


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    resources: Resources
    networks: Sequence[Network]
    decoder: Decoder
    record: dict[str, Any] = field(default_factory=dict)

    def prepare(self, sentences: Sequence[Sentence]) -> Inputs:
        return Inputs.prepare(sentences, self.resources, self.recipe.text.casing)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        libraries = {name: version(name) for name in ("keras", "numpy", "tokenizers", "marisa-trie")}
        fields = {
            "recipe": self.recipe.model_dump(),
            "labels": bio_labels(self.decoder.types),
            "libraries": {"csw_ner": __version__, **libraries},
            "record": self.record,
        }
        with MODEL_FORMAT.writing(path, fields, force=force) as folder:
            self.resources.save(folder)
            for number, network in enumerate(self.networks):
                place = folder / f"member-{number}"
                place.mkdir()
                network.featurizer.save(place)
                save_arrays(place / "weights.safetensors", network.get_arrays())
            if self.decoder.weights is not None:
                self.decoder.save(folder / "crf.safetensors")

    @classmethod
    def load(cls, path: StrPath, precision: Precision | None = None) -> "Model":
        manifest, folder = MODEL_FORMAT.read(path), Path(path)
        recipe = load_recipe(Recipe(**manifest["recipe"]), {"precision": precision} if precision else None)
        types = [label.removeprefix("B-") for label in manifest["labels"][1::2]]
        resources = Resources.load(folder, recipe.resources)
        use_exact_arithmetic()
        networks = []
        for number, config in enumerate(recipe.members):
            place = folder / f"member-{number}"
            networks.append(NETWORKS[config.network].restore(config, types, place, resources, recipe.precision))
            networks[-1].set_arrays(load_arrays(place / "weights.safetensors")[0])
        bias = float(recipe.decoder.outside_bias)  # training has put a number in place of "dev"
        if recipe.decoder.kind == "network":
            decoder = Decoder.of_networks(networks, bias)
        else:
            decoder = Decoder.load(folder / "crf.safetensors", types, bias)
        return cls(recipe, resources, networks, decoder, manifest["record"])
