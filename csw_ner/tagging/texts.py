"""The texts that `Tagger.tag` is given, split into sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from csw_ner.errors import InputError
from csw_ner.limits import check_tokens
from csw_ner.text.sentences import split_sentences, within_limit
from csw_ner.text.tokenizer import TokenizerName, word_starts


class SplitText(NamedTuple):
    text: str
    sentences: list[Sequence[str]]
    """None is empty."""
    tokens: tuple[str, ...]
    came_as_tokens: bool

    def starts(self) -> list[int]:
        """The offset of each token. Most texts have no entity, and are never asked."""
        if self.came_as_tokens:
            return list(accumulate((len(token) + 1 for token in self.tokens), initial=0))
        return word_starts(self.text, self.tokens)


def split_texts(texts: Iterable[str | Sequence[str]], tokenizer: TokenizerName) -> Iterator[SplitText]:
    if isinstance(texts, str):
        raise InputError("tag() takes a list of texts. For one text, use tag([text]).")
    # Iterating over a table or a dict gives its keys, which would be tagged without complaint.
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise InputError(f'tag() takes texts, not a {type(texts).__name__}. Give it one column, as in table["text"].')
    for number, text in enumerate(texts, 1):
        if isinstance(text, str):
            sentences = split_sentences(text, tokenizer)
            found = SplitText(text, sentences, tuple(chain.from_iterable(sentences)), came_as_tokens=False)
        elif isinstance(text, Sequence) and all(isinstance(word, str) for word in text):
            found = SplitText(" ".join(text), list(within_limit(text)), tuple(text), came_as_tokens=True)
        else:
            raise InputError(f"Text {number} is neither a string nor a list of strings: {text!r:.80}")
        check_tokens(found.tokens, f"Text {number}")
        yield found
