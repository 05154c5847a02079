from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora, with_languages_from
from csw_ner.corpus.alignment import check_aligned, for_predictions
from csw_ner.corpus.languages import Mixing, measure_mixing
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file, require_tokens
from csw_ner.corpus.sentence import Sentence
from csw_ner.errors import InputError
from csw_ner.reports.terminal import json_line, show

if TYPE_CHECKING:
    from csw_ner.corpus.survey import Survey

_SHARES = {
    "vector_coverage": "tokens with a row in the vectors",
    "entity_vector_coverage": "entity tokens with a row in the vectors",
    "gazetteer_coverage": "mentions in the gazetteer",
}


@computes
@reads_corpora
def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Corpora, or a submission and its test file.")],
    test: Annotated[
        Path | None, Option(metavar="FILE", help="A test file that every FILE must line up with, as a submission.")
    ] = None,
    vectors: Annotated[str | None, Option(metavar="PATH", help="Word vectors, to report their coverage.")] = None,
    gazetteer: Annotated[list[str] | None, Option(metavar="PATH", help="Names, to report their coverage.")] = None,
    languages_from: options.LanguagesFrom = None,
    as_json: options.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how files are read and what they hold, and name a recipe for them. With --json, a line for each file.

    Example: csw-ner check train.conll dev.conll --gazetteer names.tsv
    """
    from csw_ner.corpus.survey import answers, survey
    from csw_ner.training.advice import advise

    paths = [*files, test] if test else files
    read = {
        str(p): read_file(p, reading if p == test or not test else for_predictions(reading), complete=p == test)
        for p in paths
    }
    for name, file in read.items():
        if not file.sentences:
            raise InputError(f"{name} is empty.")
        if file.layout.startswith("CALCS") or name == str(test):
            require_tokens(file, name)
    tests = {str(path): str(test) for path in files} if test else {}
    if len(read) == 2 and not test:
        tests = {name: other for name in read for other in read if answers(read[name], read[other])}

    largest = max((file.sentences for file in read.values() if file.has_tokens), key=len, default=None)
    advice = advise(largest) if largest and not tests else None
    measure = _coverage(vectors, gazetteer, reading.encoding)
    for name, file in read.items():
        found = survey(file, {other: read[other] for other in read if other != name})
        shares = measure(file.sentences) if file.has_tokens else {}
        mixing = measure_mixing(with_languages_from(languages_from, file.sentences)) if file.has_tokens else None
        mixing = mixing and (replace(mixing, source="predicted ids") if languages_from else mixing)
        if name in tests:
            fault = f"{name} does not line up with {tests[name]}"
            check_aligned(read[tests[name]].sentences, file.sentences, fault, "test")
        if as_json:
            more = {
                "mixing": mixing and vars(mixing),
                "lines_up_with": tests.get(name),
                "recipe": advice and advice.recipe,
            }
            print(json_line({**vars(found), **shares, **more}))
        else:
            show("\n  ".join([name, *_describe(found, mixing, shares, tests.get(name))]))
    if advice and not as_json:
        show(f"Recipe: {advice.recipe}. {advice.reason}")


def _coverage(
    vectors: str | None, lists: list[str] | None, encoding: str
) -> Callable[[Sequence[Sentence]], dict[str, float]]:
    table = csw_ner.load_vectors(vectors) if vectors else None
    names = csw_ner.load_gazetteer(*lists, encoding=encoding) if lists else None

    def measure(sentences: Sequence[Sentence]) -> dict[str, float]:
        mentions = [sentence.mention(span) for sentence in sentences for span in sentence.spans()]
        known = {}
        if table is not None:
            known["vector_coverage"] = [table.find(word) is not None for s in sentences for word in s.tokens]
            known["entity_vector_coverage"] = [table.find(word) is not None for words in mentions for word in words]
        if names is not None:
            known["gazetteer_coverage"] = [bool(set(names.types_of(words)) - {"O"}) for words in mentions]
        return {key: sum(hits) / len(hits) for key, hits in known.items() if hits}

    return measure


def _describe(found: "Survey", mixing: Mixing | None, shares: dict[str, float], test: str | None) -> Iterator[str]:
    from csw_ner.corpus.survey import RARE_BELOW

    yield f"format: {found.format}"
    yield f"{found.sentences:,} sentences, {found.tokens:,} tokens, {sum(found.entities.values()):,} entities"
    if found.entities:
        yield ", ".join(f"{name} {count:,}" for name, count in found.entities.items())
    if mixing and mixing.mixed_share is None:
        yield "mixed sentences: unknown, since it has no language ids. --languages-from MODEL gives them"
    elif mixing and mixing.shares:
        yield f"words by {mixing.source}: " + ", ".join(f"{name} {share:.1%}" for name, share in mixing.shares.items())
        yield f"mixed sentences: {mixing.mixed_share:.1%}, code-mixing index: {mixing.code_mixing_index:.1f}"
    if found.rare_types:
        yield f"types with under {RARE_BELOW} entities: {', '.join(found.rare_types)}"
    if lines := found.invalid_lines:
        yield f"entities that start with I-: {len(lines):,} (line {', '.join(map(str, lines[:10]))})"
    if found.duplicates:
        yield f"sentences that repeat an earlier one: {found.duplicates:,}"
    yield from (f"sentences also in {other}: {count:,}" for other, count in found.overlap.items() if count)
    yield from (f"{_SHARES[key]}: {share:.1%}" for key, share in shares.items())
    if test:
        yield f"lines up with {test}"
