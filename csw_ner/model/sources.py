"""From a folder, a bundled name or `hf:NAME` to a model."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from csw_ner.errors import InputError, did_you_mean
from csw_ner.files.atomic import atomic_folder, last_whole_version
from csw_ner.files.hashing import hash_file
from csw_ner.files.lines import StrPath
from csw_ner.files.manifest import listed_files, path_inside
from csw_ner.files.protection import CARD, MANIFEST
from csw_ner.model.card import read_card
from csw_ner.model.decoders import NetworkDecoder
from csw_ner.model.model import MODEL_FORMAT, Model
from csw_ner.model.recipe import Precision, Recipe, Text
from csw_ner.networks.encoders.pretrained import Pretrained
from csw_ner.networks.moe.from_transformers import member_of_classifier, words_of_classifier
from csw_ner.resources.cache import cached
from csw_ner.resources.collection import Resources
from csw_ner.resources.gazetteer.index import Gazetteer
from csw_ner.resources.hub import CONFIG, HUB_PREFIX, Repository

BUNDLED = Path(__file__).parent.parent / "models"
LOOKUP = "lookup"
_ADAPTER = "adapter_config.json"
NO_NETWORKS = f"`{LOOKUP}` tags by lists alone, and has no networks. This needs a trained model."


def bundled_models() -> list[str]:
    return sorted(manifest.parent.name for manifest in BUNDLED.glob(f"*/{MANIFEST}"))


def hashes_of_model(folder: Path) -> list[str]:
    """Return a saved model's hash. A bundled one also answers to those of its releases that had the same entities."""
    is_bundled = folder.parent == BUNDLED
    earlier = json.loads((folder / MANIFEST).read_bytes())["record"].get("earlier_hashes", []) if is_bundled else []
    return [hash_file(folder / MANIFEST), *earlier]


def names_a_model(source: StrPath) -> bool:
    is_named = str(source).startswith(HUB_PREFIX) or str(source) in [LOOKUP, *bundled_models()]
    return is_named or MODEL_FORMAT.is_at(Path(source)) or (Path(source) / CONFIG).is_file()


def open_model(source: StrPath, precision: Precision | None = None) -> Model:
    """Open a model by its folder or its name.

    A folder that exists wins. The model knows its `origin`, and the hash of its content.
    """
    origin, folder = str(source), last_whole_version(Path(source))
    if origin.startswith(HUB_PREFIX) and not folder.exists():
        repository = Repository.find(origin, CONFIG, MANIFEST, _ADAPTER)
        _refuse_adapter(repository)
        origin = f"{HUB_PREFIX}{repository}"
        if repository.file(CONFIG):
            return model_of_classifier(origin, precision)
        folder = cached("hub-model", origin, lambda entry: _copy(repository, entry), _checked)
    elif not folder.is_dir() and origin == LOOKUP:
        raise InputError(NO_NETWORKS)
    elif not folder.is_dir() and origin in bundled_models():
        folder = BUNDLED / origin
    elif (folder / CONFIG).is_file() and not (folder / MANIFEST).exists():
        return model_of_classifier(origin, precision)
    elif (folder / _ADAPTER).is_file():
        _refuse_adapter(Repository(origin))
    elif not folder.exists():
        hint = did_you_mean(
            origin, [*bundled_models(), LOOKUP, f"{HUB_PREFIX}{origin if origin.count('/') == 1 else 'NAME'}"]
        )
        raise InputError(f"There is no model at {source}. {hint}")
    return replace(Model.load(folder, precision), origin=origin, fingerprint=hash_file(folder / MANIFEST))


def model_of_classifier(source: str, precision: Precision | None) -> Model:
    pretrained = Pretrained.find(source)
    member = member_of_classifier(pretrained, precision or "float32")
    text = Text(tokenizer=words_of_classifier(pretrained), casing="keep")
    recipe = Recipe(members=[member.config], text=text, precision=precision or "float32")
    decoder, fingerprint = replace(NetworkDecoder.of([member]), inside_opens=True), pretrained.fingerprint()
    record: dict[str, object] = {"inputs": {"checkpoint": fingerprint}, "history": [], "dev_f1": None}
    card = read_card(pretrained.repository.file(CARD))
    return Model(recipe, Resources(Gazetteer()), [member], decoder, "keep", record, source, fingerprint, card)


def _refuse_adapter(repository: Repository) -> None:
    if not repository.file(CONFIG) and not repository.file(MANIFEST):
        raise InputError(
            f"{repository.name} is a PEFT adapter, and not a whole model. Merge it into its base model with peft's "
            "merge_and_unload(), and save the result and its tokenizer with save_pretrained()."
        )


def _copy(repository: Repository, entry: Path) -> None:
    """Copy a model out of the hub's cache, which is made of links that a saved folder may not hold."""
    with atomic_folder(entry) as draft:
        waiting = [MANIFEST]
        while waiting:
            target = path_inside(draft, name := waiting.pop())
            if target.exists():
                continue
            if (file := repository.file(name)) is None:
                raise repository.lacks(name, "Upload the model's whole folder.")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
            if target.name == MANIFEST:
                waiting += [name.removesuffix(MANIFEST) + listed for listed in listed_files(target)]
        if card := repository.file(CARD):
            shutil.copyfile(card, draft / CARD)


def _checked(folder: Path) -> Path:
    MODEL_FORMAT.read(folder)
    return folder
