import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import Opener, computes, opens_a_model, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable
from csw_ner.files.lines import DEFAULT_ENCODING, read_lines

logger = logging.getLogger(__name__)

app = Typer(
    name="queries",
    help="Make code-mixed test queries.\n\nExample: csw-ner queries templates model log.txt --out templates.tsv",
)


@app.command()
@opens_a_model
def templates(
    model: options.Model,
    logs: Annotated[list[Path], Argument(metavar="LOG...", help="A query on each line, or a table or JSONL file.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the table of templates goes.")],
    column: Annotated[str | None, Option(help="The queries' column: its heading, or its number from 1.")] = None,
    language: Annotated[str, Option(help="The log's language, to mark the templates with.")] = "",
    min_count: Annotated[int, Option(min=1, help="Leave out templates that fewer queries share.")] = 1,
    encoding: options.Encoding = DEFAULT_ENCODING,
    *,
    opening: Opener,
) -> None:
    """Tag a query log, put typed slots in place of its entities, and count the templates.

    Example: csw-ner queries templates model log.tsv --column query --language en --out templates.tsv
    """
    from csw_ner.corpus.texts import read_texts
    from csw_ner.queries import mine_templates, write_templates

    def queries() -> Iterator[str]:
        for log in logs:
            for record in read_texts(log, column=column, encoding=encoding):
                if column is None and not record.fields and "\t" in record.joined.strip():
                    raise InputError(f"{record.place}: has columns. Name the queries' with --column.")
                yield record.joined

    check_writable(out)
    total = sum(1 for _ in queries())  # which finds any fault before the slow part
    tagger = opening(model, encoding).tagger
    found = mine_templates(tagger, queries(), language=language.lower())
    kept = [template for template in found if template.count >= min_count]
    write_templates(out, kept)
    named = sum(template.count for template in found)
    print(f"{named:,} of {total:,} queries have an entity. Wrote {len(kept):,} of {len(found):,} templates to {out}")


@app.command()
@computes
@reads_corpora
def generate(
    scenario: Annotated[
        Literal["mono", "comix", "noisycomix", "mulcomix"],
        Argument(metavar="SCENARIO", case_sensitive=False, help="mono, comix, noisycomix or mulcomix."),
    ],
    names: Annotated[
        list[str], Option(metavar="PATH", help="A table of name, type and language, or TYPE=FILE. Can be repeated.")
    ],
    language: Annotated[str, Option(help="The language of the templates, such as en.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the labelled queries go.")],
    entity_language: Annotated[list[str] | None, Option(help="The names' language. Can be repeated.")] = None,
    count: Annotated[int, Option(min=1, help="How many queries.")] = 1000,
    templates: Annotated[Path | None, Option(metavar="FILE", help="Templates in place of the bundled ones.")] = None,
    noise: Annotated[
        list[str] | None, Option(metavar="LANG=FILE", help="Text to take that language's noise from. Can be repeated.")
    ] = None,
    noise_words: Annotated[int, Option(min=1, help="2 for bigrams, 3 for trigrams.")] = 2,
    train: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A training set, to report the share of names that it has.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A training set whose names are never drawn.")
    ] = None,
    keep_case: Annotated[bool, Option("--keep-case", help="Do not put the queries in lower case.")] = False,
    seed: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    *,
    reading: ReadOptions,
) -> None:
    """Fill templates with names, and write the queries as labelled CoNLL.

    Example: csw-ner queries generate comix --names names.tsv --language en --entity-language ru --out en-ru.conll
    """
    from csw_ner.progress import progress_bar
    from csw_ner.queries import NamePool, generate_queries, read_templates
    from csw_ner.queries.names import mention_keys

    check_writable(out)
    excluded, compared = read_labelled(exclude or (), reading), read_labelled(train or (), reading)
    encoding = reading.encoding
    queries = generate_queries(
        scenario,
        NamePool(*names, exclude=excluded, encoding=encoding),
        language=language.lower(),
        count=count,
        entity_languages=[code for codes in entity_language or () for code in codes.lower().replace(",", " ").split()],
        templates=read_templates(templates, encoding=encoding) if templates else None,
        noise=_read_noise(noise or (), encoding),
        noise_words=noise_words,
        keep_case=keep_case,
        seed=seed,
    )
    trained_on = mention_keys([*excluded, *compared])
    in_training: Counter[bool] = Counter()

    def counted() -> "Iterator[csw_ner.Sentence]":
        with progress_bar("Queries", count) as advance:
            for query in queries:
                in_training.update(key in trained_on for key in (mention_keys([query]) if trained_on else ()))
                advance(1)
                yield query

    csw_ner.write_corpus(out, counted())
    print(f"Wrote {count:,} queries to {out}")
    if trained_on:
        print(
            f"Overlap: {in_training[True] / in_training.total():.2%} of their names are mentions in the training data"
        )


def _read_noise(assignments: Iterable[str], encoding: str) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for assignment in assignments:
        language, equals, path = assignment.partition("=")
        if not equals:
            raise InputError(f"--noise takes LANG=FILE, not '{assignment}'.")
        texts.setdefault(language.lower(), []).extend(line for _, line in read_lines(path, encoding))
    return texts
