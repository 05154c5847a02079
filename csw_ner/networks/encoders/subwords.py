"""A published tokenizer, set up as `transformers` sets it up, and the windows that long sentences are cut into."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer, normalizers, pre_tokenizers, processors
from tokenizers.implementations import BertWordPieceTokenizer

from csw_ner.errors import InputError
from csw_ner.files.lines import read_json
from csw_ner.resources.hub import Repository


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
        """Unpickle through `__init__`, since a pickled tokenizer forgets `encode_special_tokens`."""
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

    @property
    def splits_at_punctuation(self) -> bool:
        return isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)

    def token(self, number: int) -> str:
        return str(self._tokenizer.id_to_token(number))

    def split(self, words: Sequence[str]) -> list[list[int]]:
        """Return at least one id for each word, so that none loses its label. A typed `</s>` is no marker."""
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


_CLASSES_THAT_TAKE_THE_FILE_AS_IT_IS = ("PreTrainedTokenizerFast", "TokenizersBackend")
_TOKEN_SETTINGS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


def find_tokenizer(repository: Repository) -> Tokenizer:
    settings = _read_if_there(repository, "tokenizer_config.json")
    try:
        tokenizer = _from_files(repository)
        is_rebuilt = settings.get("tokenizer_class") not in _CLASSES_THAT_TAKE_THE_FILE_AS_IT_IS
        if isinstance(tokenizer.normalizer, normalizers.BertNormalizer) and is_rebuilt:
            # These settings win over tokenizer.json, and so do their defaults.
            tokenizer.normalizer = normalizers.BertNormalizer(
                lowercase=settings.get("do_lower_case", True),
                strip_accents=settings.get("strip_accents"),
                handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
            )
        _add_tokens(tokenizer, settings, repository)
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"Cannot read the tokenizer of {repository}: {error}") from error
    return tokenizer


def _read_if_there(repository: Repository, name: str) -> dict[str, Any]:
    return read_json(file) if (file := repository.file(name)) else {}


def _from_files(repository: Repository) -> Tokenizer:
    if file := repository.file("tokenizer.json"):
        return Tokenizer.from_buffer(file.read_bytes())
    if (vocabulary := repository.file("vocab.txt")) and not repository.file("bpe.codes"):
        return Tokenizer.from_str(BertWordPieceTokenizer(str(vocabulary)).to_str())
    if (vocabulary := repository.file("vocab.json")) and (merges := repository.file("merges.txt")):
        return _byte_pairs(vocabulary, merges)
    raise repository.lacks(
        "tokenizer.json",
        "It has neither BERT's vocab.txt nor RoBERTa's vocab.json and merges.txt. In a copy of it, transformers can "
        "write one: AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)",
    )


def _byte_pairs(vocabulary: Path, merges: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_str(ByteLevelBPETokenizer(str(vocabulary), str(merges)).to_str())
    ids = tokenizer.get_vocab()
    tokenizer.add_special_tokens([mark for mark in ("<s>", "<pad>", "</s>", "<unk>", "<mask>") if mark in ids])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", ids["</s>"]), ("<s>", ids["<s>"]))
    return tokenizer


def _add_tokens(tokenizer: Tokenizer, settings: dict[str, Any], repository: Repository) -> None:
    """Add the extra tokens in the order of their ids, since each takes the next id that is free."""
    added = {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
    added = added or {n: {"content": text} for text, n in _read_if_there(repository, "added_tokens.json").items()}
    known = tokenizer.get_added_tokens_decoder()
    for number in sorted(set(added) - set(known)):
        tokenizer.add_tokens(
            [AddedToken(**{key: added[number][key] for key in _TOKEN_SETTINGS if key in added[number]})]
        )
