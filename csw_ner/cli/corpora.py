"""The commands that divide a corpus and change its format."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes, reads_corpora
from csw_ner.corpus.layouts.base import ReadOptions
from csw_ner.corpus.reading import read_file, require_tokens
from csw_ner.corpus.sentence import Sentence, count_entities
from csw_ner.corpus.tags import tags_from_spans
from csw_ner.corpus.writing import CorpusFormat, corpus_bytes, format_of
from csw_ner.errors import InputError
from csw_ner.files.atomic import check_writable, write_together
from csw_ner.reports.terminal import show

_Corpus = Annotated[Path, Argument(metavar="CORPUS", help="A corpus in any layout.")]


@computes
@reads_corpora
def split(
    corpus: _Corpus,
    out: Annotated[Path, Option(metavar="DIR", help="Where train.conll, dev.conll and test.conll go.")],
    dev: Annotated[float, Option(help="The share of the sentences for dev.")] = 0.1,
    test: Annotated[float, Option(help="The share for test.")] = 0.1,
    seed: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    force: options.Force = False,
    *,
    reading: ReadOptions,
) -> None:
    """Divide a corpus at random. Copies of a text stay together, and rare types are in every part.

    Example: csw-ner split tweets.jsonl --out data
    """
    from csw_ner.reports.tables import markdown_table

    parts = csw_ner.split_corpus(sentences := _read(corpus, reading), dev=dev, test=test, seed=seed)
    files = {out / f"{part}.conll": corpus_bytes(own, "conll") for part, own in parts.items()}
    for file in (out / f"{part}.conll" for part in ("train", "dev", "test")):
        if file.exists() and file not in files:
            raise InputError(f"{file} is from another split, and may share sentences with this one. Move it away.")
        check_writable(file)
        if file.exists() and not force and file.read_bytes() != files[file]:
            raise InputError(f"{file} exists. Replace it with --force, or choose another --out.")
    write_together(files)
    counts = list(map(count_entities, parts.values()))
    rows = [[name, *(own.get(name, 0) for own in counts)] for name in count_entities(sentences)]
    show(markdown_table(["", *(file.name for file in files)], [["Sentences", *map(len, parts.values())], *rows]))


@computes
@reads_corpora
def convert(
    corpus: _Corpus,
    out: Annotated[Path, Option(metavar="FILE", help="Where it goes: .conll, .conllu or .jsonl, compressed or not.")],
    format: Annotated[
        CorpusFormat | None, Option(help="In place of the suffix's. spans is JSON lines with character offsets.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write a corpus in another format, with its tokens, language ids and entities.

    Example: csw-ner convert label-studio.json --out corpus.conll
    """
    format = format or format_of(out)
    check_writable(out)
    csw_ner.write_corpus(out, _read(corpus, reading), format)


def _read(corpus: Path, reading: ReadOptions) -> list[Sentence]:
    """Read a corpus, with its tags in BIO whatever its scheme was."""
    if not (sentences := require_tokens(read_file(corpus, reading), corpus)):
        raise InputError(f"{corpus} is empty.")
    return [replace(s, tags=s.tags and tags_from_spans(s.spans(), len(s))) for s in sentences]
