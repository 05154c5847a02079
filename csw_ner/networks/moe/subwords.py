"""Words to subwords, and long sentences to overlapping windows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from csw_ner.errors import InputError


class Subwords:
    """An encoder's tokenizer, applied to one word at a time."""

    def __init__(self, path: Path) -> None:
        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # tokenizers raises nothing narrower
            raise InputError(f"Cannot read {path} as a tokenizer: {error}") from error
        # Some published files truncate at 128 and pad with the wrong id.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        frame = self._tokenizer.encode("").ids
        unknown = [i for i in map(self._tokenizer.token_to_id, ("<unk>", "[UNK]")) if i is not None]
        if len(frame) != 2 or not unknown:
            raise InputError(f"{path} must put one marker before and after a text, and have an unknown token.")
        self.opening, self.closing = frame
        self._unknown = unknown[0]
        self._markers = {i for i, token in self._tokenizer.get_added_tokens_decoder().items() if token.special}

    def save(self, path: Path) -> None:
        path.write_text(self._tokenizer.to_str(), encoding="utf-8")

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """At least one id for each word, so that none loses its label. A typed `</s>` is no marker."""
        return [
            [self._unknown if i in self._markers else i for i in encoding.ids] or [self._unknown]
            for encoding in self._tokenizer.encode_batch_fast(list(words), add_special_tokens=False)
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
