"""The texts that `Tagger.tag` is given, split into sentences."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from csw_ner.corpus.tags import Span
from csw_ner.corpus.tokenizer import TokenizerName, split_sentences, within_limit, word_starts
from csw_ner.errors import InputError
from csw_ner.limits import check_tokens

Text = str | Sequence[str] | None
"""Raw text, tokens, or a missing value."""


class SplitText(NamedTuple):
    text: str
    sentences: list[Sequence[str]]
    """None is empty."""
    tokens: tuple[str, ...]
    came_as_tokens: bool
    matches: Sequence[Span] = ()
    """Those of an overlay's patterns, by their tokens."""

    @classmethod
    def of_tokens(cls, tokens: Sequence[str]) -> "SplitText":
        return cls(" ".join(tokens), list(within_limit(tokens)), tuple(tokens), came_as_tokens=True)

    def with_sentences(self, sentences: list[Sequence[str]]) -> "SplitText":
        return self._replace(sentences=sentences, tokens=tuple(chain.from_iterable(sentences)))

    def starts(self) -> list[int]:
        """Return the offset of each token. Most texts have no entity, and are never asked."""
        if self.came_as_tokens:
            return list(accumulate((len(token) + 1 for token in self.tokens), initial=0))
        return word_starts(self.text, self.tokens)


def split_texts(texts: Iterable[Text], tokenizer: TokenizerName) -> Iterator[SplitText]:
    """Split each text. A wrong kind of `texts` is refused at once, and a wrong text when it is reached."""
    if isinstance(texts, str):
        raise InputError("tag() takes a list of texts. For one text, use tag([text]).")
    # Iterating over a table or a dict gives its keys, which would be tagged without complaint.
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise InputError(f'tag() takes texts, not a {type(texts).__name__}. Give it one column, as in table["text"].')
    return (split_text(text, tokenizer, f"Text {number}") for number, text in enumerate(texts, 1))


def split_text(text: Any, tokenizer: TokenizerName, where: str) -> SplitText:
    if isinstance(text, np.ndarray):  # as pandas holds a cell of tokens
        text = text.tolist()
    if isinstance(text, str):
        sentences = split_sentences(text, tokenizer)
        found = SplitText(text, sentences, tuple(chain.from_iterable(sentences)), came_as_tokens=False)
    elif isinstance(text, Sequence) and all(isinstance(word, str) for word in text):
        found = SplitText.of_tokens(text)
    elif _is_missing(text):
        found = SplitText("", [], (), came_as_tokens=False)
    else:
        raise InputError(f"{where} is neither a string nor a list of strings: {text!r:.80}")
    check_tokens(found.tokens, where)
    return found


def _is_missing(value: object) -> bool:
    """Whether a value is None, NaN or pandas's NA. That is known by name, so that pandas need not be installed."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
