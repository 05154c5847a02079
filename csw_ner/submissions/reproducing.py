"""Making a submission again from its record."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from csw_ner.corpus.languages import with_languages_as_tags
from csw_ner.errors import InputError
from csw_ner.files.atomic import side_path
from csw_ner.files.code_hashes import describe_setup_and_code
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.model import MODEL_FORMAT
from csw_ner.model.recipe import Recipe, recipe_of, values_at
from csw_ner.model.sources import LOOKUP
from csw_ner.resources.cache import cache_folder, private_folder
from csw_ner.resources.catalogue import catalogue
from csw_ner.resources.hub import without_paths
from csw_ner.runtime import Device, configure
from csw_ner.submissions.differences import Difference, compare_tags
from csw_ner.submissions.locating import Locator
from csw_ner.submissions.record import RecordedOptions, read_record, record_path, recorded_tags, submission_bytes
from csw_ner.submissions.submitting import check_places, write_submission
from csw_ner.tagging.opening import Opening
from csw_ner.tagging.tagger import model_of
from csw_ner.training.line import train
from csw_ner.training.plan import TrainingData, resolve

_MOST_THREADS = 256
_CHOICES = ("device", "threads", "small_networks")


@dataclass(frozen=True)
class Reproduction:
    """How a submission that was made again compares with the recorded one.

    Attributes:
        identical: Whether the two are the same to the byte.
        difference: How far they agree. The recorded one is the first.
        setup_changes: Each thing in the set-up that differs, with its recorded and its present value.

    Example:
        reproduce("ner_spa_eng.txt.json", "again.txt", data="corpora").identical
    """

    identical: bool
    difference: Difference
    setup_changes: dict[str, tuple[Any, Any]]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON object that `csw-ner reproduce --json` prints."""
        return {**self.difference.to_dict(), "identical": self.identical, "setup_changes": self.setup_changes}


@protecting_inputs()
def reproduce(
    record: StrPath, out: StrPath, *, data: StrPath | Iterable[StrPath] = (), threads: int | None = None
) -> Reproduction:
    """Train the recorded model again, write its submission, and compare that with the recorded one.

    Every input is found before any training. If it is stopped, the same call resumes. It configures TensorFlow as the
    record says, so call it before anything else has started that.

    Args:
        record: The file that `submit` wrote beside a submission.
        out: Where the new submission goes, with a record of its own.
        data: Folders to look for the inputs in, under any names. The record's folder and the cache are searched too.
        threads: In place of the recorded number.

    Returns:
        The comparison.

    Example:
        reproduce("ner_spa_eng.txt.json", "again.txt", data="corpora").identical
    """
    recorded = read_record(record)
    check_places(out)
    folders = [data] if isinstance(data, str | os.PathLike) else list(data)
    if absent := [folder for folder in folders if not Path(folder).is_dir()]:
        raise InputError(f"There is no folder {absent[0]}.")
    locator = Locator(*folders, Path(record).parent, cache_folder())
    workplace = side_path(out, "reproducing")
    with _reported_as_damage(record):
        read_test = locator.corpus(recorded["test"], "The test corpus")
        lists = {
            role: locator.lists(recorded["lists"][role], "The list")
            for role in ("gazetteer", "overlay")
            if role in recorded["lists"]
        }
        model, changes = _model_maker(recorded["model"], locator, workplace / "model", threads)
        if locator.faults:
            advice = "Not all inputs were found. Give the folder that has them with --data."
            raise InputError("\n  ".join([advice, *dict.fromkeys(locator.faults)]))
        test = read_test()
        options, before = RecordedOptions(**recorded["options"]), recorded_tags(recorded, test)
        if sha256(submission_bytes(before, options)).hexdigest() != recorded["output"]["sha256"]:
            raise InputError(f"The record {record} is damaged: output.sha256 is not the hash of output.entities.")
        # The choices of how to run are made again for training alone, since tagging does not depend on them.
        then = [item for item in _flat(recorded["setup"]).items() if item[0] not in _CHOICES]
        then += _flat(recorded["model"]["provenance"]["setup"]).items() if "provenance" in recorded["model"] else ()
        then += recorded["model"].get("provenance", {}).get("twin", {}).items()
    names: dict[str, Any] = {role: [read()] for role, read in lists.items()}
    opening = Opening(model(), **names, **options.model_dump(exclude={"format", "languages"}))
    _check_hash(opening, recorded["model"])
    predicted = write_submission(opening, test, out, options.format, options.languages)
    shutil.rmtree(workplace, ignore_errors=True)
    now = _flat(describe_setup_and_code()) | read_record(record_path(out))["model"].get("provenance", {}).get(
        "twin", {}
    )
    changes |= {name: (value, now.get(name)) for name, value in then if value != now.get(name)}
    difference = compare_tags(before, list(map(with_languages_as_tags, predicted)) if options.languages else predicted)
    return Reproduction(difference.identical, difference, changes)


def _check_hash(opening: Opening, recorded: dict[str, Any]) -> None:
    """Refuse a model that was found, not trained, unless it is the very one that the record means."""
    if "provenance" in recorded or recorded["found_as"] == LOOKUP:
        return
    model = model_of(opening.unchanged)
    if recorded.get("sha256") not in (model.content_hash(), *model.record.get("earlier_hashes", ())):
        raise InputError(f"The model {opening.model} does not have the hash that the record gives as model.sha256.")


def _model_maker(
    model: dict[str, Any], locator: Locator, folder: Path, threads: int | None
) -> tuple[Callable[[], StrPath], dict[str, tuple[Any, Any]]]:
    """Return a function that gives the model's place, and the resources that differ though they may."""
    if "provenance" not in model:
        configure(threads=threads)
        cause = model.get("cannot_be_trained_again", "has no record of its training")
        role = f"The model cannot be trained again, since it {cause}. Its folder"
        found = locator.model_or_recipe(model["found_as"], role, model.get("sha256"))
        return lambda: found, {}
    provenance, recipe = model["provenance"], recipe_of(model["recipe"], "The record")
    values, changes = _located_keys(recipe, provenance, model["inputs"], locator)
    recipe = recipe if locator.faults else recipe.with_values(values)
    read_train, read_dev = (locator.corpus(provenance[role], f"The {role} corpus") for role in ("train", "dev"))
    read_lists, hashes, setup = (
        locator.lists(provenance["lists"], "The list"),
        dict(model["inputs"]),
        provenance["setup"],
    )
    threads = threads or min(max(int(setup["threads"]), 1), _MOST_THREADS)
    device: Device = "cpu" if setup["device"] == "cpu" else "auto"
    small_networks = bool(setup["small_networks"])

    def trained() -> Path:
        configure(device=device, threads=threads, small_networks=small_networks)
        sentences, dev, lists = read_train(), read_dev() or None, read_lists()
        data = TrainingData.read_with_ids(recipe, sentences, dev, lists)
        plan = resolve(recipe, data)
        for role in ("train", "dev"):
            if plan.hashes.get(role) != hashes.get(role):
                raise InputError(
                    f"The {role} sentences differ from their files': they were changed in Python after reading."
                )
        done = MODEL_FORMAT.read(folder) if MODEL_FORMAT.is_at(folder) else {}
        asked = without_paths(recipe.model_dump()), plan.hashes, plan.provenance["setup"]
        if not done or (done["recipe"], done["record"]["inputs"], done["record"]["provenance"]["setup"]) != asked:
            private_folder(folder.parent)
            train(recipe, sentences, dev, gazetteer=lists, out=folder, force=True)
        return folder

    return trained, changes


def _located_keys(
    recipe: Recipe, provenance: dict[str, Any], hashes: dict[str, str], locator: Locator
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return values for every recipe key that names an input, and the resources that differ though they may."""
    values: dict[str, Any] = {"resources.gazetteers": []}
    for key, role in (("teacher.text", "unlabelled"), ("pretraining.text", "pretraining")):
        values[key] = [locator.path(stamp, "The unlabelled text") for stamp in provenance.get(role, ())]
    changes = {}
    for key, found_as in provenance["keys"].items():
        name, known_faults = values_at(recipe, key)[0], len(locator.faults)
        values[key] = locator.model_or_recipe(found_as, f"{key}:", hashes.get(key.removesuffix(".model")))
        # Aligned vectors are computed when they are fetched, so their last bits depend on the processor.
        if (
            locator.faults[known_faults:]
            and "aligned" in catalogue().get(name, {})
            and (cache_folder() / name).exists()
        ):
            del locator.faults[known_faults:]
            values[key], changes[key] = name, ("the recorded table", "the table in this cache")
    if recipe.model_dump() != without_paths(recipe.model_dump()):
        raise InputError("The record's recipe holds a path, which `submit` never writes.")
    return values, changes


def _flat(setup: dict[str, Any]) -> dict[str, Any]:
    return {**setup["versions"], **{name: value for name, value in setup.items() if name != "versions"}}


@contextmanager
def _reported_as_damage(record: StrPath) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The record {record} is damaged: options.{first['loc'][0]}: {first['msg']}.") from error
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        raise InputError(f"The record {record} is damaged ({error!r:.100}).") from error
