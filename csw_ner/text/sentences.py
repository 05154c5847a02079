"""Raw text as the sentences that a model reads, and the way back from their words to offsets."""

from collections.abc import Iterator, Sequence

from csw_ner.limits import MAX_SENTENCE_TOKENS
from csw_ner.text.tokenizer import TokenizerName, split_words

_SENTENCE_ENDS = tuple(".!?…。！？؟।॥")


def split_sentences(text: str, tokenizer: TokenizerName) -> list[Sequence[str]]:
    """The words of each line that has any. No entity runs from one line into the next."""
    return [part for line in text.splitlines() for part in within_limit(split_words(line, tokenizer))]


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
