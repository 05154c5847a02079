"""Writing a submission and its record."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from csw_ner.corpus.languages import with_languages_as_tags
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.layouts.columns import DELETED
from csw_ner.corpus.reading import Corpus, as_sentences, read_file, require_tokens
from csw_ner.corpus.sentence import Sentence, count_entities, origins_of
from csw_ner.corpus.tags import OUTSIDE
from csw_ner.corpus.writing import CALCS_TYPES, SubmissionFormat
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable
from csw_ner.files.code_hashes import describe_setup_and_code
from csw_ner.files.hashing import stamp_of
from csw_ner.files.lines import StrPath
from csw_ner.files.protection import protecting_inputs
from csw_ner.model.recipe import Precision
from csw_ner.model.sources import LOOKUP
from csw_ner.resources.gazetteer.lists import GazetteerSource, as_sources
from csw_ner.resources.hub import without_paths
from csw_ner.submissions.record import RecordedOptions, is_record, record_path, submission_bytes, write_with_record
from csw_ner.tagging.opening import Opening
from csw_ner.tagging.tagger import Tagger, model_of

logger = logging.getLogger(__name__)


@protecting_inputs()
def submit(
    model: StrPath,
    test: Corpus,
    out: StrPath,
    *,
    format: SubmissionFormat = "calcs",
    languages: bool = False,
    gazetteer: GazetteerSource | None = None,
    keep_gazetteer: bool = True,
    overlay: GazetteerSource | None = None,
    fuzzy: bool = False,
    patterns: Sequence[str] = (),
    outside_bias: float = 0.0,
    precision: Precision | None = None,
    is_for_calcs: bool = False,
) -> list[Sentence]:
    """Tag a test corpus, and write the submission with the record from which `reproduce` makes it again.

    Args:
        model: Anything that `load` opens.
        test: The corpus, labelled or not.
        out: The submission. Its record goes to the same name with `.json` added.
        format: `calcs` or `lince`, as in `write_corpus`.
        languages: Submit each word's language id, in place of its tag.
        gazetteer: Names for the networks to read, as in `Tagger.with_gazetteer`.
        keep_gazetteer: Whether the model's own names stay beside them.
        overlay: Names that are always found, as in `Tagger.with_overlay`.
        fuzzy: Whether they are found when mistyped too.
        patterns: Each is `TYPE=REGEX`, as in `Tagger.with_patterns`.
        outside_bias: As in `Tagger.with_outside_bias`.
        precision: As in `load`.
        is_for_calcs: Warn of any type that the CALCS scorer does not know, on which it crashes.

    Returns:
        The test sentences, with their predicted tags.

    Example:
        submit("model", "test.conll", "ner_spa_eng.txt", format="lince")
    """
    lists = as_sources(gazetteer), keep_gazetteer, as_sources(overlay)
    opening = Opening(
        model, *lists, fuzzy, outside_bias, precision, [patterns] if isinstance(patterns, str) else patterns
    )
    return write_submission(opening, test, out, format, languages, is_for_calcs)


def write_submission(
    opening: Opening, test: Corpus, out: StrPath, format: SubmissionFormat, languages: bool, is_for_calcs: bool = False
) -> list[Sentence]:
    if format not in get_args(SubmissionFormat):
        raise InputError(f"A submission's format is calcs or lince, not '{format}'.")
    check_places(out)
    sentences = read_test(test, ReadOptions()) if isinstance(test, str | os.PathLike) else as_sentences(test)
    predicted = [
        _without_entities(s) if set(s.tokens) == {DELETED} else s
        for s in opening.tagger.predict(sentences, languages=languages)
    ]
    if is_for_calcs and not languages and (foreign := sorted(set(count_entities(predicted)) - set(CALCS_TYPES))):
        logger.warning("CALCS has no type %s, and its scorer will crash on this file.", " or ".join(foreign))
    given = {name: value for name, value in vars(opening).items() if name in RecordedOptions.model_fields}
    options = RecordedOptions.model_validate(
        given | {"format": format, "languages": languages, "patterns": list(opening.patterns)}
    )
    answers = list(map(with_languages_as_tags, predicted)) if languages else predicted
    fields = {
        "test": origins_of(sentences),
        "options": options.model_dump(),
        "lists": {role: names.origins for role, names in opening.lists.items()},
        "setup": describe_setup_and_code(),
        "model": _describe(opening.model, opening.unchanged),
    }
    write_with_record(out, submission_bytes(answers, options), fields, answers)
    return predicted


def check_places(out: StrPath) -> None:
    record = record_path(out)
    for path in (out, record):
        check_writable(path)
    if record.exists() and not is_record(record.read_bytes()):
        raise InputError(f"The record would replace {record}, which is something else. Choose another --out.")


def read_test(path: StrPath, options: ReadOptions) -> list[Sentence]:
    """Read a test corpus. No row may be set aside, since a submission must answer every one."""
    if sentences := require_tokens(read_file(path, options, complete=True), path):
        return sentences
    raise InputError(f"{path} is empty.")


def _describe(name: StrPath, tagger: Tagger) -> dict[str, Any]:
    """Describe the model for the record. One that cannot be trained again from it must be found as it is."""
    if str(name) == LOOKUP and not Path(name).is_dir():
        return {"found_as": LOOKUP}
    model = model_of(tagger)
    found = {"found_as": stamp_of(name) if Path(name).is_dir() else model.origin, "sha256": model.content_hash()}
    if cause := _why_not_trainable(model.record):
        return {**found, "cannot_be_trained_again": cause}
    training = {name: model.record[name] for name in ("inputs", "provenance")}
    return {**found, "recipe": without_paths(model.recipe.model_dump()), **training}


def _why_not_trainable(record: dict[str, Any]) -> str:
    provenance = record.get("provenance")
    if not provenance:
        return "has no record of its training"
    if record.get("changed_after_training"):
        return "was changed after training"
    if provenance.get("callbacks"):
        return "was trained with Keras callbacks"
    if None in (*provenance["train"], *provenance["dev"], *provenance["lists"]):
        return "was trained on sentences or names that were made or cut in Python"
    return ""


def _without_entities(sentence: Sentence) -> Sentence:
    return replace(sentence, tags=[OUTSIDE] * len(sentence))
