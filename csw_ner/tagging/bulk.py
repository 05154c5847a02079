"""Tagging a stream of records in batches, here or in several processes, in order and in flat memory."""

import logging
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from dataclasses import dataclass, replace
from operator import methodcaller
from typing import Any, TypeVar

from csw_ner.corpus.records import Record
from csw_ner.corpus.tokenizer import TokenizerName
from csw_ner.errors import InputError
from csw_ner.tagging.formats import Format, piece_of
from csw_ner.tagging.opening import Opening
from csw_ner.tagging.tagger import refusal_of
from csw_ner.workers import Setup, WorkerDied, Workers

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tagging:
    """How each record is tagged. Each process opens the model for itself, so that they share its mapped files."""

    opening: Opening
    format: Format
    tokenizer: TokenizerName | None
    explain: bool
    languages: bool
    min_score: float
    keep_going: bool

    def run(self, records: Iterable[Record], jobs: int, setup: Setup) -> Iterator[list[Any]]:
        """Return the pieces of the output, in batches. A fault in the model is raised at once."""
        self.tag([])
        batches = in_batches(self._checked(records), lambda record: len(record.joined))
        return map(self.tag, batches) if jobs == 1 else self._in_processes(batches, jobs, setup)

    def tag(self, records: list[Record]) -> list[Any]:
        texts, tagger = [record.text for record in records], self.opening.tagger
        results = tagger.tag(
            texts, explain=self.explain, languages=self.languages, tokenizer=self.tokenizer, min_score=self.min_score
        )
        return [piece_of(self.format, record, result) for record, result in zip(records, results)]

    def _in_processes(self, batches: Iterable[list[Record]], jobs: int, setup: Setup) -> Iterator[list[Any]]:
        unopened = replace(self, opening=replace(self.opening))
        with ThreadPoolExecutor(jobs) as threads, closing(Workers(unopened)) as workers:
            started = (threads.submit(workers.call, methodcaller("tag", batch), setup) for batch in batches)
            try:
                yield from (future.result() for future in _read_ahead(started, 2 * jobs) if future)
            except WorkerDied as error:
                raise InputError("A tagging process died, perhaps for want of memory. Try fewer --jobs.") from error

    def _checked(self, records: Iterable[Record]) -> Iterator[Record]:
        errors, first = 0, None
        for record in records:
            if error := record.error or refusal_of(record.text, self.opening.tagger, record.place, self.tokenizer):
                if not self.keep_going:
                    raise InputError(error)
                errors, first = errors + 1, first or error
                record = record._replace(text="", fields=record.fields or {"text": record.joined}, error=error.strip())
            yield record
        if errors:
            logger.warning("%s rows could not be tagged. The first: %s", f"{errors:,}", first)


T = TypeVar("T")

_MOST_ITEMS = 2048
_MOST_CHARACTERS = 500_000
_PATIENCE_SECONDS = 0.02


def in_batches(items: Iterable[T], characters_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield large batches from a file, and what has come so far from a pipe that is waiting for an answer."""
    batch: list[T] = []
    characters = 0
    for item in _read_ahead(items, _MOST_ITEMS):
        if item is not None:
            batch.append(item)
            characters += characters_of(item)
        if batch and (item is None or len(batch) >= _MOST_ITEMS or characters >= _MOST_CHARACTERS):
            yield batch
            batch, characters = [], 0


def _read_ahead(items: Iterable[T], most: int) -> Iterator[T | None]:
    """Read the items in a thread. None marks each pause in them, and their end, before any fault is raised."""
    arrived: queue.Queue[tuple[T] | Exception | None] = queue.Queue(most)

    def read() -> None:
        try:
            for item in items:
                arrived.put((item,))
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=copy_context().run, args=[read], daemon=True).start()
    while True:
        try:
            message = arrived.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            yield None
            message = arrived.get()
        if not isinstance(message, tuple):
            break
        yield message[0]
    yield None
    if message is not None:
        raise message
