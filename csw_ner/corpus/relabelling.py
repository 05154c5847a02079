"""Giving a corpus our names for its types, and saying what its labels leave open."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.tags import ANY_TYPE, OUTSIDE, Span, choices_of, tags_from_spans
from csw_ner.errors import InputError

logger = logging.getLogger(__name__)

EVERY_OTHER_TYPE = "*"


def relabel(
    sentences: Iterable[Sentence],
    rename: Mapping[str, str] | None = None,
    *,
    labelled_types: Collection[str] | None = None,
) -> list[Sentence]:
    """Map a corpus's types to others, and say which types it labels.

    Args:
        sentences: Labelled sentences.
        rename: The new name of each type that changes, where the key `*` stands for all that are not named. The name
            `O` drops a type, `PROD|TITLE|O` means one of those, and `?` a name of any type.
        labelled_types: The only types, by their new names, that the corpus labels. Training then lets its other words
            be entities of any other type, and scoring ignores predictions of those types.

    Returns:
        Copies of the sentences.

    Example:
        relabel(sentences, {"GROUP": "ORG", "MISC": "PROD|TITLE|O"}, labelled_types=["PER", "LOC", "ORG"])
    """
    sentences = list(sentences)
    if any(sentence.tags is None for sentence in sentences):
        raise InputError("Types can be renamed only in a corpus that has tags.")
    found = count_entities(sentences)
    if absent := sorted(set(rename or ()) - set(found) - {EVERY_OTHER_TYPE}):
        logger.warning("There is no type %s to rename. The corpus has: %s", ", ".join(absent), ", ".join(found))
    names = {name: _as_type(renamed(name, rename or {})) for name in found}
    labelled = _labelled(labelled_types, names.values())

    def relabelled(sentence: Sentence) -> Sentence:
        spans = (Span(start, end, names[label]) for start, end, label in sentence.spans() if names[label] != OUTSIDE)
        tags = tags_from_spans(spans, len(sentence))
        return replace(sentence, tags=tags, labelled_types=sentence.labelled_types if labelled is None else labelled)

    return list(map(relabelled, sentences))


def renamed(entity_type: str, rename: Mapping[str, str]) -> str:
    return rename.get(entity_type, rename.get(EVERY_OTHER_TYPE, entity_type))


def spelled_like(sentences: Sequence[Sentence], types: Collection[str] = ()) -> Sequence[Sentence]:
    """Unify types that differ only in letter case. Each is spelled as in `types`, or else as it first occurs."""
    tags = dict.fromkeys(chain.from_iterable(sentence.tags or () for sentence in sentences))
    spellings: dict[str, str] = {}
    for name in [*types, *(tag[2:] for tag in tags)]:
        spellings.setdefault(name.casefold(), name)
    new = {tag: tag if tag[2:] in types else tag[:2] + spellings[tag[2:].casefold()] for tag in tags}
    if all(tag == spelled for tag, spelled in new.items()):
        return sentences

    def respelled(sentence: Sentence) -> Sentence:
        claimed = sentence.labelled_types and frozenset(spellings.get(n.casefold(), n) for n in sentence.labelled_types)
        return replace(sentence, tags=sentence.tags and [new[tag] for tag in sentence.tags], labelled_types=claimed)

    return list(map(respelled, sentences))


def _as_type(name: str) -> str:
    if not isinstance(name, str) or len(name.split()) != 1 or "" in name.split("|") or "\\" in name:
        raise InputError(
            f"{name!r} cannot be a type. Give a name with no spaces or backslashes, or several with | between them."
        )
    return ANY_TYPE + name.strip().removeprefix(ANY_TYPE) if "|" in name else name.strip()


def _labelled(labelled_types: Collection[str] | None, present: Iterable[str]) -> frozenset[str] | None:
    if labelled_types is None:
        return None
    labelled = frozenset([labelled_types] if isinstance(labelled_types, str) else labelled_types)
    certain = {name for name in present if choices_of(name) == [name]} - {OUTSIDE}
    if unlisted := sorted(certain - labelled):
        raise InputError(
            f"The corpus has entities of type {', '.join(unlisted)}, which its labelled types leave out. "
            "List them there too, or rename them to O."
        )
    return labelled
