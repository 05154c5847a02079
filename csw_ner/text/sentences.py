"""Raw text as the sentences that a model reads, and the way back from their words to offsets."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from csw_ner.limits import MAX_SENTENCE_TOKENS
from csw_ner.text.folding import fold
from csw_ner.text.tokenizer import TokenizerName, split_words

_SENTENCE_ENDS = tuple(".!?…。！？؟।॥")

_MOST_WORDS_IN_AN_ITEM = 4


def split_sentences(text: str, tokenizer: TokenizerName) -> list[Sequence[str]]:
    """The words of each sentence. Only a line break ends one, and not where a line has merely been wrapped."""
    lines = text.splitlines()
    passages = lines if len(lines) < 2 else _unwrapped(lines)
    return [part for passage in passages for part in within_limit(split_words(passage, tokenizer))]


def _unwrapped(lines: Sequence[str]) -> Iterator[str]:
    for _, group in groupby(lines, lambda line: not fold(line).strip()):
        paragraph = list(group)
        words = [fold(line).split() for line in paragraph]
        is_list = len(words) > 2 and all(
            0 < len(line) <= _MOST_WORDS_IN_AN_ITEM and not line[0][0].islower() for line in words
        )
        start = 0
        for end, (line, following) in enumerate(pairwise(words), 1):
            if is_list or not line or _ends_sentence(line[-1], following[0]):
                yield " ".join(paragraph[start:end])
                start = end
        yield " ".join(paragraph[start:])


def _ends_sentence(last: str, following: str) -> bool:
    is_abbreviation = last.endswith(".") and last[0].isupper() and (len(last) <= 3 or last.count(".") == 2)
    return last.rstrip("\"')»”").endswith(_SENTENCE_ENDS) and not is_abbreviation and not following[0].islower()


def within_limit(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """The words in as few runs as the limit on a sentence allows, cut after a full stop where there is one."""
    start = 0
    while len(words) - start > MAX_SENTENCE_TOKENS:
        limit = start + MAX_SENTENCE_TOKENS
        ends = (end for end in range(limit, start + MAX_SENTENCE_TOKENS // 2, -1))
        end = next((end for end in ends if words[end - 1].endswith(_SENTENCE_ENDS)), limit)
        yield words[start:end]
        start = end
    if words:
        yield words[start:]
