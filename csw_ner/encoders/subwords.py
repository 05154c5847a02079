"""Words to subwords, and long sentences to overlapping windows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from csw_ner.errors import InputError


class Subwords:
    """An encoder's tokenizer, applied to one word at a time, each after `word_prefix`."""

    def __init__(self, tokenizer: Tokenizer, word_prefix: str) -> None:
        self._tokenizer = tokenizer
        self._word_prefix = word_prefix
        # Some published files truncate at 128 and pad with the wrong id.
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        frame = tokenizer.encode("").ids
        unknown = [i for i in map(tokenizer.token_to_id, ("<unk>", "[UNK]")) if i is not None]
        if len(frame) != 2 or not unknown:
            raise InputError("The tokenizer must put one marker before and after a text, and have an unknown token.")
        self.opening, self.closing = frame
        self.unknown = unknown[0]
        self.mask = next((i for i in map(tokenizer.token_to_id, ("<mask>", "[MASK]")) if i is not None), None)
        self._markers = {i for i, token in tokenizer.get_added_tokens_decoder().items() if token.special}

    def __reduce__(self) -> tuple[object, ...]:
        """Through `__init__`, since a pickled tokenizer forgets `encode_special_tokens`."""
        return Subwords, (self._tokenizer, self._word_prefix)

    @classmethod
    def load(cls, path: Path, word_prefix: str) -> "Subwords":
        try:
            tokenizer = Tokenizer.from_buffer(path.read_bytes())
        except Exception as error:  # tokenizers raises nothing narrower
            raise InputError(f"Cannot read {path} as a tokenizer: {error}") from error
        return cls(tokenizer, word_prefix)

    def save(self, path: Path) -> None:
        path.write_text(self.to_json(), encoding="utf-8")

    def to_json(self) -> str:
        return str(self._tokenizer.to_str())

    def token(self, number: int) -> str:
        return str(self._tokenizer.id_to_token(number))

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """At least one id for each word, so that none loses its label. A typed `</s>` is no marker."""
        texts = [self._word_prefix + word for word in words]
        return [
            [self.unknown if i in self._markers else i for i in encoding.ids] or [self.unknown]
            for encoding in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ]


def cut_windows(length: int, capacity: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cover `length` subwords with windows of `capacity` that overlap by at least a quarter.

    Returns where each window starts and, for each of `positions`, the window that has it nearest the middle.
    """
    if length <= capacity:
        return np.zeros(1, np.int64), np.zeros(len(positions), np.int64)
    count = 1 + -(-(length - capacity) // (capacity * 3 // 4))
    starts = np.linspace(0, length - capacity, count).round().astype(np.int64)
    borders = (starts[:-1] + starts[1:] + capacity) // 2
    return starts, np.searchsorted(borders, positions, side="right")
