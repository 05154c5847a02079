from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import csw_ner
from csw_ner.cli import options
from csw_ner.cli.shared import computes
from csw_ner.files.lines import DEFAULT_ENCODING

app = Typer(
    name="vectors",
    help="Reduce, align and train word vectors.\n\nExample: csw-ner vectors align wiki.es.vec twitter --out table",
)

_FORMATS = "word2vec, GloVe, fastText or spaCy vectors, or a saved table."
Out = Annotated[Path, Option(metavar="DIR", help="Where the table goes.")]
Rows = Annotated[int | None, Option(min=1, help="Read only this many rows of each input.")]


@app.command()
@computes
def reduce(
    source: Annotated[str, Argument(metavar="VECTORS", help=_FORMATS)],
    width: Annotated[int, Option(min=1, help="The new width.")],
    out: Out,
    remove: Annotated[int, Option(min=0, help="Leading components that post-processing removes.")] = 7,
    rows: Rows = None,
    force: options.Force = False,
) -> None:
    """Narrow vectors as Raunak (2017) does.

    Example: csw-ner vectors reduce word2vec_twitter_model.bin --rows 500000 --width 300 --out twitter
    """
    _check_out(out, force)
    _save(csw_ner.reduce_vectors(csw_ner.load_vectors(source, rows=rows), width, remove=remove), out, force)


@app.command()
@computes
def align(
    source: Annotated[str, Argument(metavar="SOURCE", help=f"The vectors to rotate: {_FORMATS}")],
    target: Annotated[str, Argument(metavar="TARGET", help="The vectors whose space is kept.")],
    out: Out,
    dictionary: Annotated[
        Path | None, Option(metavar="FILE", help="Word pairs, source first. Identical words by default.")
    ] = None,
    shared: Annotated[
        Literal["source", "target", "commoner"], Option(help="Whose vector a word that both know keeps.")
    ] = "target",
    rows: Rows = None,
    force: options.Force = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Join two tables in one space, as Smith et al. (2017) do.

    Example: csw-ner vectors align wiki.es.vec twitter --rows 500000 --out eng-spa
    """
    from csw_ner.resources.vectors.alignment import read_dictionary

    _check_out(out, force)
    pairs = read_dictionary(dictionary, encoding) if dictionary else None
    first, second = (csw_ner.load_vectors(path, rows=rows) for path in (source, target))
    found = csw_ner.align_vectors(first, second, dictionary=pairs, shared=shared)
    print(f"Fitted {found.pairs:,} pairs. Precision@1 on {found.held_out:,} held out: {found.precision_at_1:.3f}")
    _save(found.vectors, out, force)


@app.command()
@computes
def train(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="A text on each line, or a corpus, whose tags are not read.")
    ],
    out: Out,
    width: Annotated[int, Option(min=1, help="The vectors' width.")] = 100,
    epochs: Annotated[int, Option(min=1, help="Passes over the text.")] = 10,
    min_count: Annotated[int, Option(min=1, help="Rarer words get their vectors from n-grams.")] = 3,
    buckets: Annotated[int, Option(min=1, help="Rows for hashed n-grams.")] = 200_000,
    workers: Annotated[int, Option(min=1, help="Threads. Only one gives a repeatable result.")] = 1,
    seed: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    force: options.Force = False,
    encoding: options.Encoding = DEFAULT_ENCODING,
) -> None:
    """Train FastText vectors on your own text.

    Example: csw-ner vectors train tweets.txt --out my-vectors
    """
    _check_out(out, force)
    vectors = csw_ner.train_vectors(
        files,
        width=width,
        epochs=epochs,
        min_count=min_count,
        buckets=buckets,
        workers=workers,
        seed=seed,
        encoding=encoding,
    )
    _save(vectors, out, force)


def _check_out(out: Path, force: bool) -> None:
    from csw_ner.resources.vectors.table import VECTORS_FORMAT

    VECTORS_FORMAT.check_target(out, force=force)


def _save(vectors: "csw_ner.Vectors", out: Path, force: bool) -> None:
    vectors.save(out, force=force)
    print(f"Saved {len(vectors.words):,} words in {len(vectors.matrix):,} rows of width {vectors.width} to {out}")
