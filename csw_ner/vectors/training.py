"""FastText vectors from the user's own text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from csw_ner.corpus.texts import read_unlabelled
from csw_ner.errors import InputError
from csw_ner.progress import progress_bar
from csw_ner.storage.lines import DEFAULT_ENCODING, StrPath
from csw_ner.vectors.loading import from_gensim
from csw_ner.vectors.table import Vectors


@dataclass(frozen=True)
class _TokenizedLines:
    """Read again for each epoch, so that the text need not fit in memory."""

    paths: Sequence[StrPath]
    encoding: str

    def __iter__(self) -> Iterator[list[str]]:
        return (list(sentence.tokens) for sentence in read_unlabelled(self.paths, "tweet", self.encoding))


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
    """Train skip-gram FastText on files of texts, or on the tokens of corpora. One worker gives a repeatable result.

    fastText's own two million buckets would take 2.4 GB at width 300, hence the smaller default.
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
