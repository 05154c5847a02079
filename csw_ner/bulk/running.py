"""From records to each one's output, here or in several processes."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from csw_ner.bulk.formats import Format, piece_of
from csw_ner.bulk.streaming import in_batches
from csw_ner.bulk.workers import map_in_processes
from csw_ner.corpus.records import Record
from csw_ner.errors import InputError
from csw_ner.tagging.tagger import Tagger
from csw_ner.tagging.texts import refusal_of
from csw_ner.text.tokenizer import TokenizerName

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tagging:
    """How each record is tagged. `open_tagger` goes to each process, where it maps the model's files anew."""

    open_tagger: Callable[[], Tagger]
    format: Format
    tokenizer: TokenizerName | None
    explain: bool
    min_score: float
    keep_going: bool

    def run(self, records: Iterable[Record], jobs: int) -> Iterator[list[Any]]:
        """The pieces of the output, in batches. A fault in the model is raised at once."""
        tagger = self.open_tagger()
        tagger.tag([], min_score=self.min_score)
        checked = self._checked(records, self.tokenizer or tagger.tokenizer)
        batches = in_batches(checked, lambda record: len(record.joined))
        return map(partial(self._tag, tagger), batches) if jobs == 1 else map_in_processes(self._start, batches, jobs)

    def _checked(self, records: Iterable[Record], tokenizer: TokenizerName) -> Iterator[Record]:
        errors, first = 0, None
        for record in records:
            if error := record.error or refusal_of(record.text, tokenizer, record.place):
                if not self.keep_going:
                    raise InputError(error)
                errors, first = errors + 1, first or error
                record = record._replace(text="", fields=record.fields or {"text": record.joined}, error=error.strip())
            yield record
        if errors:
            logger.warning("%s rows could not be tagged. The first: %s", f"{errors:,}", first)

    def _start(self) -> Callable[[list[Record]], list[Any]]:
        return partial(self._tag, self.open_tagger())

    def _tag(self, tagger: Tagger, records: list[Record]) -> list[Any]:
        texts = [record.text for record in records]
        results = tagger.tag(texts, explain=self.explain, tokenizer=self.tokenizer, min_score=self.min_score)
        return [piece_of(self.format, record, result) for record, result in zip(records, results)]
