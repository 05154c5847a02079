"""FastText vectors from the user's own text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from csw_ner.corpus.folding import fold
from csw_ner.corpus.texts import read_unlabelled
from csw_ner.errors import InputError
from csw_ner.files.lines import DEFAULT_ENCODING, StrPath
from csw_ner.progress import progress_bar
from csw_ner.resources.vectors.loading import from_gensim
from csw_ner.resources.vectors.table import Vectors


@dataclass(frozen=True)
class _TokenizedLines:
    """Read again for each epoch, so that the text need not fit in memory."""

    paths: Sequence[StrPath]
    encoding: str

    def __iter__(self) -> Iterator[list[str]]:
        return (
            list(map(fold, sentence.tokens))
            for sentence in chain.from_iterable(read_unlabelled(self.paths, "tweet", self.encoding))
        )


def train_vectors(
    paths: Sequence[StrPath],
    *,
    width: int = 100,
    epochs: int = 10,
    min_count: int = 3,
    buckets: int = 200_000,
    workers: int = 1,
    seed: int = 0,
    encoding: str = DEFAULT_ENCODING,
) -> Vectors:
    """Train skip-gram FastText on your own text.

    Args:
        paths: Files of texts, or corpora, whose tags are not read.
        width: Of the vectors.
        epochs: Passes over the text.
        min_count: Rarer words get their vectors from n-grams.
        buckets: Rows for hashed n-grams. fastText's own two million would take 2.4 GB at width 300.
        workers: Threads. Only one gives a repeatable result.
        seed: The random seed.
        encoding: That of the files.

    Returns:
        A table that has a vector for any word.

    Example:
        csw_ner.train_vectors(["tweets.txt"], width=100).save("my-vectors")
    """
    from gensim.models import FastText
    from gensim.models.callbacks import CallbackAny2Vec

    lines = _TokenizedLines(paths, encoding)
    model = FastText(vector_size=width, sg=1, min_count=min_count, bucket=buckets, workers=workers, seed=seed)
    model.build_vocab(lines)
    if not len(model.wv):
        raise InputError(f"No word occurs {min_count} times in the text. Give more, or lower --min-count.")
    with progress_bar("FastText", epochs) as advance:

        class Advance(CallbackAny2Vec):
            def on_epoch_end(self, model: object) -> None:
                advance(1)

        model.train(lines, total_examples=model.corpus_count, epochs=epochs, callbacks=[Advance()])
    return from_gensim(model.wv)
