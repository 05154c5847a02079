import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, parse_renaming, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_labelled
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING
from csw_ner.reports.terminal import show

app = Typer(
    name="gazetteer",
    help="Index lists of names, and measure them.\n\nExample: csw-ner gazetteer build names.tsv --out index",
)


@app.command()
@computes
def build(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="A table of name and type, TYPE=FILE, or a Wikidata JSON dump.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the index goes.")],
    languages: Annotated[str, Option(help="Keep only these, as in en,es. All by default.")] = "",
    types: Annotated[Path | None, Option(metavar="FILE", help="A TOML map from types to Wikidata classes.")] = None,
    rename: Annotated[str | None, Option(help="New names for the types, as in CW=TITLE,GRP=ORG.")] = None,
    force: options.Force = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Build an index, which opens much faster than the lists it came from.

    Example: csw-ner gazetteer build latest-all.json.gz PER=staff.txt --languages en,es --out index
    """
    from csw_ner.resources.gazetteer.index import INDEX_FORMAT

    INDEX_FORMAT.check_target(out, force=force)
    wanted = languages.replace(",", " ").split()
    gazetteer = csw_ner.build_gazetteer(*sources, languages=wanted, types=types, encoding=encoding)
    gazetteer = gazetteer.renamed(parse_renaming(rename))
    gazetteer.save(out, force=force)
    show(f"Saved {len(gazetteer):,} names of the types {', '.join(gazetteer.types)} to {out}")


@app.command()
@computes
@reads_corpora
def coverage(
    gazetteer: Annotated[list[str], Argument(metavar="GAZETTEER...", help="Indexes or lists.")],
    corpus: Annotated[Path, Argument(metavar="CORPUS", help="A labelled corpus.")],
    as_json: options.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Report the share of a corpus's mentions that are listed.

    Example: csw-ner gazetteer coverage index dev.conll
    """
    from csw_ner.reports.tables import markdown_table, percent
    from csw_ner.resources.gazetteer.lists import Coverage, coverage_by_type

    sentences = read_labelled([corpus], reading)
    by_type = coverage_by_type(csw_ner.load_gazetteer(*gazetteer, encoding=reading.encoding), sentences)
    if not by_type:
        raise InputError(f"{corpus} has no entities.")
    total = Coverage.total(by_type.values())
    if as_json:
        types = {name: found._asdict() for name, found in by_type.items()}
        print(json.dumps({"coverage": total.known / total.mentions, **total._asdict(), "types": types}))
        return
    rows = [
        [name, found.mentions, percent(found.known / found.mentions), percent(found.known_with_type / found.mentions)]
        for name, found in [*by_type.items(), ("Overall", total)]
    ]
    show(markdown_table(["Type", "Mentions", "% listed", "% listed with that type"], rows))
