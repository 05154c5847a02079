"""A sentence on each line, with each tag joined to its word: spaCy's `word|tag`, or `word/tag`."""

from collections.abc import Sequence
from itertools import islice

from csw_ner.corpus.layouts.base import CorpusFile, ReadOptions
from csw_ner.corpus.layouts.columns import sentences_of
from csw_ner.corpus.layouts.rows import Row
from csw_ner.corpus.tags import parse_tag
from csw_ner.errors import InputError
from csw_ner.files.lines import Line
from csw_ner.files.remarks import Remarks


def joining_mark(lines: Sequence[Line], outside: str) -> str | None:
    """What stands between a word and its tag, if the file has this layout."""
    sample = list(islice((line.split() for _, line in lines if line.strip()), 20))
    for mark in "|/":
        tagged = [
            sum(mark in item and bool(parse_tag(item.rpartition(mark)[2], outside)) for item in s) for s in sample
        ]
        if max(tagged, default=0) > 1 and 2 * sum(tagged) > sum(map(len, sample)):
            return mark
    return None


def read_inline(lines: Sequence[Line], mark: str, options: ReadOptions, remarks: Remarks) -> CorpusFile:
    items = [(number, place, item) for number, line in lines for place, item in enumerate(line.split())]
    has_pos = all(item.count(mark) > 1 for _, _, item in items)
    if has_pos:
        remarks.note(f"1 field of each word{mark}…{mark}tag went unread: the one in the middle.")
    rows = []
    for number, place, item in items:
        word, *others = item.rsplit(mark, 2 if has_pos else 1)
        if not (word and others):
            raise InputError(f"{remarks.at(number)}: expected word{mark}tag, found {item[:80]!r}.")
        rows.append(Row(number, [word, others[-1]], place == 0))
    return CorpusFile(
        sentences_of(rows, ["token", "label"], options, remarks), f"word{mark}tag, a sentence on each line"
    )
